# How people put queries together. Each section maps a plan, or a piece of one, to ways of saying it.
#   {a|b}         either. An alternative or a line that is repeated is more likely.
#   <name>        a line of that section, or a word from that list in words.yaml.
#   <name:ing>    the same, inflected: base, singular, plural, ing, past, or many for a plural noun.
#                 A verb phrase starts with its verb, and * marks any other word to inflect.
#   [animal: cat] words that the plan copies: a subject, [looks: wet], or with no label a `does`.
#   $1, $2, $0    in a plan: what the line's first or second slot means, or all of them in order.
sft:
  $0: |
    <sentence>
    <sentence>
    <sentence>
    <sentence>
    <tricky>
    <tricky>
    <tricky>
    <tricky>
    <tricky>
    <tricky>
    <about-anything>
    <about-anything>
    <about-anything>
    <about-anything>
    <about-anything>
    <about-anything>
    <about-a-kind>
    <about-a-kind>
    <about-a-kind>
    <about-a-kind>
    <about-several>
    <about-several>
    <in-order>
    {<in-order>|<by-rank>}
    {<by-rank>|<by-rank>|<by-looks>}
    <negative>
    {<part>|<part>|<indirect>}
    {<list>|<list>|<except>|<indirect>}
about-anything:
  $0: |
    the <subject> {that|who|that|which} <deed:singular>
    the <subject> {that|who|that|which} <deed:singular>
    the <subject> {that|who} <deed:singular>
    the <subject> {that|who} <deed:singular> <aside>
    the <subject> {that|who|which} <deed:past>{|| <aside>}
    {the |a ||}<subject> <deed:ing>
    {the |a ||}<subject> <deed:ing>{| <aside>| {in the <area>|on the <ground>}}
    {a|a|the} <subject> is {|||<adverb> }<deed:ing>
    {the |that |}<subject>{ that is| who is|, which is| was|,| that keeps| seen} <deed:ing>
    {a |the |}<subject> {<deed:singular>|<deed:base>|<deed:past>}
    {the |a |}<subject> <deed:ing> {and|and then|then|while|before|and} <deed:ing>
    the <subject> {that|who} <deed:singular>{ and| and then| but|, then} <deed:singular>
    {which <subject> <deed:singular>?|{whoever|whatever|the one that|the one who} <anything><deed:singular>}
    {a|the} <subject> {is |}{<position>|<position>|<placed>}{|| and} <deed:ing>
    {a|the} <subject> {is |}<deed:ing> <position>
    {of|among} {the two|the|all the} <bare:many>, the one {that|who} <deed:singular>
about-a-kind:
  $0: |
    {a |a |the ||}<person> {is ||}<person-does:ing>
    {a |a |the ||}<person> {is ||}<person-does:ing>
    {a |a |the ||}<person> {is ||who is }<person-does:ing>{|| <position>}
    the <person> {who|that} {<person-does:singular>|<person-does:past>}{||| <aside>}
    {a |the |}<person> {is |}<person-does:ing> {and|while|and} {<person-does:ing>|<deed:ing>}
    {a |the |}<person> <position> {is |}<person-does:ing>
    {a |the |}<person> {<person-does:base>|<person-does:singular>}
    {a |a |the ||}<animal> {is ||}<animal-does:ing>
    {a |a |the ||}<animal> {is ||that is }<animal-does:ing>{|| <position>}
    the <animal> {that|which} {<animal-does:singular>|<animal-does:past>}{||| <aside>}
    {a |the |}<animal> {is |}<animal-does:ing> {and|while|and then} {<animal-does:ing>|<deed:ing>}
    {a |the |}<animal> {is |}<position> <animal-does:ing>
    {a |a |the ||}<vehicle> {is ||that is }<vehicle-does:ing>{||| <position>}
    the <vehicle> that <vehicle-does:singular>
    {a |a |the ||}<thing> {is ||}<thing-does:ing>{||| <position>}
    {a |the |}<subject> {is ||}{<placed>|<position>|<beside>}
    {a |the |}<subject> {is ||}{<beside>|<beside> <position>|<position> <beside>}
    {a |the |}<subject> {is |}{<beside> <gait:ing>|<gait:ing> <position>|<gait:ing> <position>}
about-several:
  $0; all: |
    {the|the|all the|all} <several> {that|who} <shared-deed:plural>
    {the |||some |a group of |several |a herd of |five |six |the eight |a few }<several> {|are }<shared-deed:ing>
    {the ones that|those who|those that|all that} <anything><shared-deed:plural>
    {every|each|any} <bare> {that|who} <deed:singular>
    {the |all |all the |all of the |a group of |a flock of |}<several>{| <placed>}
  $0; two: |
    {the two|the two|two|both|the pair of} <several> {that|who} {<shared-deed:plural>|<shared-deed:past>}
    {the two|two|2|a couple of|both} <several> {|are }{<shared-deed:ing>|<shared-deed:ing>|<position>}
    the {two|pair} {who|that} <anything><shared-deed:plural>
  $0; three: |
    {the three|three|3|a trio of|all three} <several> {that <shared-deed:plural>|<shared-deed:ing>|<position>}
  $0; four: |
    {the four|four|4} <several> {that <shared-deed:plural>|<shared-deed:ing>|<placed>}
in-order:
  $0: |
    the <subject> {that|who} <timed:singular> <when>
    the <subject> {that <timed:singular>|that <timed:past>|<timed:ing>} <when>
  $2; $3; $1: |
    the <nth> <subject> {to <timed:base>|to <timed:base>|that <timed:singular>|who <timed:past>|<timed:ing>}
    the <nth> <subject> to <timed:base>
  $2; $3; $1; two: |
    the <end> two <several> {to <timed:base>|that <timed:plural>}
by-rank:
  $2; $1: |
    the <ranking> <subject>{|| <aside>}
    {the |}<ranking> {<subject>|<bare>|of the <bare:many>}
    {the|a} <acting> <subject>
  $2; $3; $1: |
    the <ranking> <subject> {that <deed:singular>|<deed:ing>|<placed>}
  $2; $1; $3: |
    {the|a} <acting> <subject> {<position>|<placed>|<beside>}
  $2; $1; two: |
    the two <ranking> <several>
  $2; $1; second: |
    the second <ranking> <subject>
  $0: |
    the <subject> {that|who} <ranked:singular>
    the <subject> {that <ranked:singular>|<ranked:ing>}
  $0 at start: |
    the <subject> {that is |that was |}{<spot>|<beside>} {at the start|at first|in the beginning|in the first frame|initially|to begin with|when the video begins}
    the <subject> {that|who} {starts|starts out|begins|starts off|is already|is initially} {<spot>|<beside>}
  $0 at end: |
    the <subject> {that is |}{<spot>|<beside>} {at the end|in the end|in the last frame|by the end|when the clip ends|finally}
    the <subject> {that|who} {ends up|finishes|winds up|ended up} <spot>
by-looks:
  $0: |
    {a|a|the} {[person: <manner> <man> <dressed>]|[person: <man> <dressed> and <colour> <trousers>]}
    {a|the} {[animal: <breed> <colour> <beast>]|[animal: <colour> <beast> with <marking>]}
    {a |the |}{[vehicle: <make> <colour> <craft>]|[thing: <make> <item>]|[thing: <colour> <item>]}
negative:
  $1; not $2: |
    the {|only }<subject> {that|who} {does not|doesn't|did not|didn't} <one-step:base>
    the <subject> {that|who} never <one-step:singular>
    {the |a |}<subject> {that is not|who is not|that isn't|not|is not} <one-step:ing>
    the <subject> {that|who|which} {is not|isn't} [looks: {<colour>|<colour>|<breed>|<colour>}]
    {the|a} <person> {who is not|not|who isn't|that is not} [looks: <dressed>]
    the <person> {who is not|who isn't|not|that is not} [<pastime:ing>]
  $1; not looks with $2: |
    {the|a} <person> {without|without|who does not have|who lacks} [words: a {<clothes>|<gear>|<colour> <clothes>}]
    {the|a} {<animal> without [words: <marking>]|<vehicle> without [words: <trim>]}
  $1; $2; not looks with $3: |
    {the |a |}<person> {<position>|<placed>|<person-does:ing>} without [words: {a <clothes>|<trousers>|<gear>}]
  $1; $2; not $3: |
    the <subject> {that|who} <deed:singular> {but does not|but doesn't|and does not} <one-step:base>
    the <subject> <deed:ing> without <one-step:ing>
  $1; not $2; all: |
    {the|all the} <several> {that|who} {do not <one-step:base>|never <one-step:plural>|are not [looks: <colour>]}
part:
  $2; of ($1): |
    {the|a} {<person>'s [thing: {<gear>|<limb>|<colour> <gear>}]|<animal>'s [thing: <beast-part>]|<vehicle>'s [thing: <craft-part>]}
    {the |a |}[person: <man>]{'s|'s| s} [thing: {<gear>|<limb>}]
  $2; of ($1); $3: |
    the {[person: <man>]'s [thing: <limb>]|[animal: <beast>]'s [thing: <beast-part>]} {<event:ing>|[{touching|holding|reaching for|hitting} the <item>]}
  $1; of ($2): |
    {the|a} [thing: {<gear>|<limb>|<colour> <gear>}] {of|of|belonging to} {the|a} <owner>
    {the|a} {[thing: <beast-part>] {of|on} {the|a} <animal>|[thing: <craft-part>] {of|on} {the|a} <vehicle>}
    {the|a} [thing: {|<colour> }<gear>] {|being |is being |is |that is }{worn|held|carried|used|swung} by {the|a} <owner>
    {the|a} [thing: {|<colour> }<gear>] {on|on the {head|back|shoulder|wrist} of|in the {hand|hands|left hand|right hand} of|attached to|tied to} {the|a} <owner>
    the [thing: <gear>] {that |}the <person> {is wearing|is holding|wears|carries|has on|is using}
owner:
  $0: |
    <person>
    <person>
    <person> {<position>|[<pastime:ing>]|[{holding|riding|carrying} a <item>]}
list:
  $1 & $2: |
    {the|a} <subject> and {the|a} <subject>
    the <bare> {and|and|as well as|plus|and also} {the|his|her|their|its} <subject>
    {both the|the} <subject> and the <bare>
    <bare> and <bare>
  $1 & $2 & $3: |
    the <bare>, the <subject>{,|} and the <bare>
  $1 & $2; all: |
    the <subject> and {the|all the|her|his} <several>
  $1; two & $2: |
    {the two|both} <several> and the <bare>
  $1; $2 & $3: |
    the <bare> {<position>|that <event:singular>} and the <subject>
  $1 & $2; $3: |
    the <bare> and the <bare> {<position>|that <event:singular>}
except:
  any; all; not is ($1): |
    {everything|everything that is there|all objects|all} {except|but|apart from|other than|except for} the <subject>
  person; all; not is ($1): |
    {everyone|everybody} {except|but|apart from|other than|besides} the <person>
  $1; all; not is ($2): |
    {all the|all|the} <several> {except|but|apart from|other than|except for|excluding|but not} the <subject>
    every <bare> {except|but} the <subject>
  $1; all; not is (any; $2): |
    {all the|all|the} <bare:many> {except|but|other than} the {one <position>|one that <event:singular>|<ranking> one}
  $1; not is (any; $2): |
    the <bare> that is not {<spot>|the <ranking>}
indirect:
  any; known: |
    {the thing|the object|something|the item|the one} {that|which} <fact:singular>
    {what|what|which object|which thing|which of these} <fact:singular>{?|?|}
  animal; known: |
    the {animal|creature|pet} {that|which} <animal-fact:singular>
    {which|what} {animal|creature} <animal-fact:singular>?
  vehicle; known: |
    {the vehicle that|the means of transport that|which vehicle} <vehicle-fact:singular>

# Noun phrases.
subject:
  $0: |
    <person>
    <person>
    <person>
    <animal>
    <animal>
    <animal>
    <vehicle>
    {<vehicle>|<thing>}
    {<thing>|<thing>|<vague>}
vague:
  any: |
    {one|one|object|thing}
  animal: |
    {animal|creature|pet}
  vehicle: |
    vehicle
  $0: |
    {[any: <colour> one]|[any: <colour> object]|[animal: <colour> animal]|[vehicle: <colour> vehicle]}
anything: # says nothing
  any: |
    {}
bare:
  $0: |
    [person: <man>]
    [animal: <beast>]
    [animal: <beast>]
    {[vehicle: <craft>]|[thing: <item>]}
several:
  $0: |
    <bare:many>
    <bare:many>
    {[person: <man:many>{|| in <colour>}]|[person: people]|[animal: <colour> <beast:many>]|[vehicle: {|<colour> }<craft:many>]}
person:
  $0: |
    [person: <man>]
    [person: <man>]
    [person: {<man>|<manner> <man>}]
    [person: <man> <dressed>]
    [person: {||<manner> }<man> <dressed>{||| and <trousers>| and a <clothes>}]
dressed:
  "": |
    {in|in|wearing|with} {a |a |the |}<colour> <clothes>
    {in|wearing|with} {a <clothes>|<colour> <trousers>|<trousers>}
    {in|in|dressed in|wearing} <colour>
animal:
  $0: |
    [animal: <beast>]
    [animal: <beast>]
    [animal: {<colour>|<colour>|<breed>|<breed> <colour>} <beast>]
    [animal: {<colour> <beast>|<beast> with <marking>|<colour> <beast> with <colour> {spots|ears|patches|legs}}]
vehicle:
  $0: |
    [vehicle: <craft>]
    [vehicle: {<colour> <craft>|<colour> <craft>|<make> <craft>|<craft> with <trim>}]
thing:
  $0: |
    [thing: <item>]
    [thing: {<colour> <item>|<colour> <item>|<make> <item>|<item> with <trim>}]
other:
  other: |
    {the other|the other one|the others|another|another one|the rest|the group|the other two|its companion|the pair|everyone else|others|its mate}
    {the other|the other one|the others|another}
  $0: |
    {the|the|the|a|his|her} <bare>
    {the|the|a|the other|another} <bare>
    {the|the|a} {<person>|<animal>|<vehicle>}
    {the|the|a} {<person>|<animal>|<vehicle>|<bare:many>}
  $2; $1: |
    the {<acting>|<ranking>|<acting>} <bare>

# Verb phrases.
deed:
  $0: |
    <event>
    <event>
    <event>
    <event>
    <relation>
    <relation>
    <relation>
    <mixed>
    {<mixed>|<gait>}
    {<by-scenery>|<by-scenery>|<ranked>}
    {<mutual>|<ranked>}
    {<person-does>|<animal-does>}
shared-deed:
  $0: |
    <deed>
    <deed>
    <together>
one-step:
  $0: |
    <event>
    <relation>
    {<event>|[<action>]|[<behaviour>]}
timed:
  $0: |
    <event>
    <edge-event>
    {<edge-event>|<relation>}
    {<relation>|<mixed>|<by-scenery>}
    <by-scenery>
edge-event:
  enters EDGE: |
    {come in|enter|walk in|appear|arrive|step into view|enter the frame|drive in|come into the shot} {from|on|at} the EDGE
  exits EDGE: |
    {leave|exit|go out|walk out of the picture|leave the frame|go out of view|drive out of shot} {on|at|to|by} the EDGE
  enters: |
    {appear|come in|arrive|enter the picture|show up|come into view}
  exits: |
    {leave|disappear|leave the frame|go out of sight|exit}
person-does:
  $0: |
    [<action>]
    [<action>]
    [<action>{| <place>}]
    [<pastime>{|| <place>}]
    <gait>
    {<mixed>|<posture>|<by-scenery>}
    <posture>
animal-does:
  $0: |
    [<behaviour>]
    [<behaviour>{| <place>}]
    <gait>
    {<mixed>|<posture>|<by-scenery>}
vehicle-does:
  $0: |
    [{drift|skid|flip|overturn|tip|spin its wheels|do donuts|honk|smoke|burn|flash its lights|sink|splash through a puddle|refuel|tow a caravan|carry logs|signal|take a bend|reverse|back up|change lanes|crash into a wall|land|dock|take off|do a wheelie|kick up dust|unload|lean}{|| <place>}]
    <by-scenery>
  $0; moves: |
    [{drive|race|speed|run|go|travel|cruise|sail|fly|move|roll|ride} {<place>|<route>}]
    [{drive|race|sail|fly|taxi|cruise}]
  $0; still: |
    {be [{parked|moored|stopped|anchored|docked} <place>]|[{park|wait} <place>]}
  under ($1): |
    be {ridden|driven|rode|steered|pedalled|paddled} by {a|the} <person>
thing-does:
  $0: |
    [{lie|sit|hang|stand|lean|rest|float|spin|burn|swing|flutter|stick out} <place>]
    be [{thrown|kicked|caught|opened|cut|washed|eaten|hit|filled|passed around|placed|waved|played with|shaken}{| <place>| by a <man>}]
  $0; moves: |
    [{roll|fly|slide|move|sail} {<place>|<route>|into the <scenery>}]
  $0; jumps: |
    [{bounce|jump} <place>]
gait:
  $0; moves: |
    [{walk|walk|run|run|swim|fly|crawl|jog|ride|drive|skate|trot|gallop|stroll|march|waddle|wander|sprint|glide|slither|pace}{||| around| <adverb>| forward}]
    [{walk|walk|run|run|swim|fly|crawl|jog|ride|drive|move|go|race|hike|travel|dash|trot|wade} {<place>|<place>|<route>}]
    [{walk|run|swim|fly|move|drive} {<place>|<route>}]
posture:
  $0: |
    [{stand|stand|sit|sit|lie|lay|rest|sleep|perch|wait|lean|hang|squat}{| <place>| <place>| <place>}]
    [{look|face|stare|gaze|point|glance} {left|right|up|down|away|back|forward|to the left|to the right|at the camera|towards the camera|at the <man>|at a <beast>|out of the window|around|behind}]
    {[{stay|remain|keep} {seated|standing|upright|lying down|in the saddle|inside|dry|low}]|be [{seated|asleep|upside down|on all fours|on its back|alone|barely visible|tied up|in the air}]}
by-scenery:
  $0: |
    [{go|walk|run|come|drive|step|head|disappear|get|climb|move} {into|out of|out from|through|inside|in through} the <scenery>]
    [{pass|go past|walk past|run by|reach|approach|get to|leave|enter|exit|cross|walk up to|go towards|run to|come from|walk away from|go round|follow|circle|touch|hit|clear} the <scenery>]
    [{go|pass|walk|ride|drive|fly|come|run|stand|sit|hide} {over|under|behind|in front of|next to|off|onto|beside|between|to the left of|to the right of} the <scenery>]
place:
  "": |
    {on|on|on the edge of|in the middle of|at the end of|on the side of|on top of} the <ground>
    on {the|the|a|a <colour>} <ground>
    {in|in|in|inside} {the|the|a} <area>
    {in|in|through} the <area>
    {near|by|beside|next to|behind|in front of|under|at|outside|against|above|at the foot of|at the back of} {the|the|a} <scenery>
route:
  "": |
    {along|down|up|across|over|around} {the|the|a} <ground>
    {through|around|across} {the|a} <area>
placed:
  $0: |
    [<place>]
position:
  $0: |
    <spot>
    <spot>
    <spot>
    <further-spot>
spot:
  SIDEmost: |
    {on|on|at|to|in} the SIDE
    on the SIDE{| side| side of the {screen|frame|picture|view|image}|-hand side| hand side| edge}
    {on the far SIDE|furthest to the SIDE|at the very SIDE|on SIDE|most to the SIDE|at the SIDE end}
  central: |
    {in|in|at|on} the {middle|centre|center}{||| of the {frame|group|picture|view|screen}}
    {between the others|between the other two|in between|in the middle}
  nearest: |
    {in front|in the front|at the front|in the foreground|up front|closest to the camera|nearest the camera|nearest to us|close to the camera|closest to the viewer|near the lens}
  farthest: |
    {in the background|in the back|at the back|in the distance|far away|farthest from the camera|furthest away|on the back|in the far distance|further back}
  highest: |
    {at the top|on top|on the top|at the top of the frame|highest up|in the upper part of the picture}
  lowest: |
    {at the bottom|on the bottom|at the bottom of the screen|lowest down|in the lower part of the frame}
further-spot:
  SIDEmost; second: |
    {second|2nd|that is second} from {the |}SIDE
  SIDEmost; third: |
    {third|3rd} from the SIDE
  highest; SIDEmost: |
    {in|at|on} the {top|upper} SIDE{| corner| of the frame}
  lowest; SIDEmost: |
    {in|at|on|to} the {bottom SIDE|lower SIDE|SIDE bottom}{| corner| of the screen}
  farthest; SIDEmost: |
    {at the back on the SIDE|in the back SIDE|in the SIDE background}
  nearest; SIDEmost: |
    {in the front SIDE|in the SIDE foreground}
  first: |
    {at the head of the {line|queue|column|procession}|in first place|at the front of the {line|pack|convoy|row}}
  last: |
    {at the {end|back|rear|tail} of the {line|queue|group|pack|convoy}|in last place|at the rear|last in line}
  second: |
    {in second place|second in line|in the second position}
  $0: |
    [{fourth|fifth|sixth} {from the SIDE|in line|in the row}]
beside:
  with ($1): |
    {next to|beside|near|close to|alongside|by the side of} <other>
    with {a|the|his|her|another} {[animal: <beast>]|[person: <man>]}
  behind ($1): |
    {behind|just behind|right behind|in back of} <other>
  in front of ($1): |
    {in front of|in front of|directly in front of} <other>
  SIDE of ($1): |
    {to the SIDE of|on the SIDE of|on the SIDE side of|SIDE of} <other>
    {to|on} the SIDE of <other>
  on ($1): |
    {on top of|on the back of|above} <other>
  under ($1): |
    {under|below|beneath|underneath} <other>
  nearest to ($1): |
    {closest to|nearest to|nearest} the <bare>
  farthest from ($1): |
    {farthest|furthest} from the <bare>
nth:
  $0: |
    <end>
    <end>
    <end>
    <end>
    <end>
    <end>
  second: |
    {second|second|2nd}
    second
  third: |
    third
end:
  first: |
    {first|first|first|earliest}
  last: |
    {last|last|last|final}
event:
  moves: |
    be {in motion|on the move|under way|not still}
    {keep|keep on|continue} {moving|walking|going|running|driving}
    {change position|change places|go somewhere else|make {its|their|his|her} way along}
    move{|| around| along| about| forward}
    {be on the go|keep on the move|never *{stop|rest|stand still}|change {its|his|her} {position|location|place}}
  moves SIDE: |
    {move|walk|run|go|drive|head|swim|fly|ride|travel|roll} {SIDE|to the SIDE|to the SIDE|towards the SIDE|toward the SIDE side|SIDEward|SIDEwards}
    {move|walk|run|go|cross|drive|pass|swim|fly} from {OPPOSITE to SIDE|the OPPOSITE to the SIDE|the OPPOSITE side to the SIDE}
    {cross|cut across|walk across|run across|drive through} {the picture|the frame|the road|the scene|the field} {to the SIDE|heading SIDE|going SIDE|from the OPPOSITE}
    {wander|trot|dash|drift|slide|shift|step|hurry|race|crawl|veer} {off |over |away |}to the SIDE
    {make {its|his|her|their} way|set off|go off|take off} {to the SIDE|SIDEward|towards the SIDE edge}
    be {headed|bound|on the way} {SIDE|to the SIDE}
    end up {further|farther|more} to the SIDE than {it|he|she} {began|started}
    {move|walk|run|go|drive|head|swim|fly} {to the SIDE|SIDE|to SIDE|towards the SIDE|SIDEwards}
    {move|walk|run|go|drive|swim|cut|drift|work {its|his|her} way} {across|over|along|sideways|across the <ground>|through the <area>|a little|slowly} {to|towards} the SIDE
    {move|walk|run|go|swim|drive|travel} from {the middle|the centre|center|OPPOSITE|the OPPOSITE} {to|towards} {the |}SIDE
    {take a step|take a few steps|make a move|make a dash|edge|shuffle|scoot|swerve} to the SIDE
    {cross|traverse|sweep across} the {screen|frame|street|view} {from OPPOSITE to SIDE|OPPOSITE to SIDE|towards the SIDE}
  moves up: |
    {move|go|fly|float|climb|swim|drift} {up|upward|upwards|higher|to the top}
    {ascend|be lifted|be raised|be picked up|lift off}
    {gain height|soar|rise into the air|go from the bottom to the top|head for the top of the frame|shoot upward}
  moves down: |
    {move|go|fly|float|climb|swim|slide} {down|downward|downwards|lower|to the bottom}
    {descend|sink|be lowered|be put down|come in to land}
    {lose height|dive down|go from the top to the bottom|head for the bottom of the frame|come down}
  moves closer: |
    {come|walk|run|move|drive|ride|swim|fly|head} {toward|towards|closer to|nearer to|up to|straight at} {the camera|us|the viewer|the lens|me}
    {approach|near} {the camera|us|the viewer}
    {come|get|move|draw} {closer|nearer|near|close}
    {come|move|walk|run|drive} {this way|our way|into the foreground|to the front|out of the distance|from the back to the front}
    {grow|get|become|loom} {bigger|larger}{| in the picture| over time}
    {approach|come in from far away|arrive from the distance}
    {come|walk|run|step} {very close to|all the way to|close up to} the camera
    {come|walk|run|drive|ride} {right up to|straight toward|at|toward|towards} {the camera|camera|us|the screen}
    {get|come|move|edge|creep} {ever closer|closer and closer|nearer} {to the camera|to us|to the lens}
    {come|run|walk|move} {forward from the back|from far to near|from the background to the foreground|from back to front|toward the front}
  moves away: |
    {walk|run|move|drive|ride|swim|fly|head|go} {away from|further from|farther away from} {the camera|us|the viewer|me}
    {walk|run|move|drive|ride|swim|fly|go} {away|further away|farther off}
    {walk|run|drive|ride|head|go|disappear|fade|vanish} {into the distance|away into the distance|into the background|toward the back|towards the horizon|to the far end}
    {get|grow|become} {smaller|more distant|farther away|further from the camera}
    {recede|retreat|back away from the camera}
    {leave us behind|put distance between {itself|himself|herself} and the camera}
    {speed|hurry|wander|pull|roll} {away|off down the road|off toward the back}
    {move|walk|run|drive|ride|head|go} {off into the distance|away from camera|off toward the horizon|deeper into the scene|from the front to the back|from near to far}
    {get|move|go} {farther and farther away|further off|smaller and smaller}
  still: |
    {stay|stand|remain|keep|sit|lie|hold} {still|motionless|in place|put|in one place|in one spot|where {it is|he is|she is}}
    be {still|stationary|parked|motionless|at rest|standing still|not moving|idle}
    {hardly|barely|scarcely} *move{| at all}
    {stay|remain|stand|wait|graze|rest} {in|at} {the same|roughly the same|one|its} {position|location|place}
    {just |only |}*{stand|sit|wait} {there|around|and *watch|by}
    {go nowhere|keep {its|his|her} position|hold {its|his|her} ground}
    {wait|rest|pose|sleep} without {moving|walking|going anywhere}
    {stay|remain|stand|keep|sit} {on|in|at} {the same spot|the very same place|just one spot|more or less the same position}{| the whole time| throughout}
    {stand|sit|stay|lie|remain} {there |in place |}without {moving|changing position|moving its position|any movement|budging}
    {never *{budge|move|change place|go anywhere|leave {its|his|her} spot}|show no {movement|sign of motion}|make no move}
    {be|remain|stay} {static|immobile|unmoving|stationary|stock-still|at a standstill}
  enters: |
    {enter|appear|arrive|come in|show up|turn up}
    {enter|come into|walk into|run into|drive into|move into|step into|fly into} {the frame|the picture|the scene|view|the shot|sight}
    {appear|arrive|show up|come in} {later|partway through|halfway through|midway|after a while}
    {be not there|be missing|be out of view} at {first|the start|the beginning}
    {come|walk|run} in from {outside|off screen|the side}
    {become visible|come on screen|join the scene}
    {pop up|emerge|make an entrance}
    {come late|be the latecomer|be a late arrival|only *appear later|walk on|get into the shot|come into frame}
  enters EDGE: |
    {enter|appear|arrive|come in|walk in|run in|drive in|come|show up|fly in} {from|on|at} the EDGE{| side| edge| of the frame}
    {enter|come into|walk into|drive into|move into|step into} {the frame|the picture|the scene|view|the shot} {from|on|at} the EDGE{| side}
    {emerge|pop up|slide in|ride in|wander in} {from|at} the EDGE{| border| edge}
    {move|come|run|swim|step|roll|burst|walk} in {from|at|by} the EDGE{| edge| side| of the picture}
    {make an entrance|come on screen|first *appear|join the scene|come into sight} {from|on} the EDGE
  exits: |
    {leave|exit|disappear|vanish|go out|walk off|depart}
    {leave|exit|go out of|walk out of|run out of|drive out of|move out of|disappear from|fly out of} {the frame|the picture|the scene|view|the shot|sight}
    be {gone|no longer visible|out of view|missing} {by|at} the end
    {go|walk|run|move} {off screen|off camera|out of frame}
    {leave|go|disappear} {early|before the end|partway through}
    {drop out of|slip out of|pass out of} {sight|view}
    {make an exit|get out of the picture}
    {be lost from view|get out of frame|move out of the camera's view|run out of the screen|be no longer in the shot|walk out of shot}
  exits EDGE: |
    {leave|exit|disappear|go out|walk out|run out|drive out|vanish} {on|at|by|through|via} the EDGE{| side| edge| of the frame}
    {leave|exit|go out of|walk out of|run out of|drive out of|move out of|disappear from} {the frame|the picture|the scene|view|the shot} {on|to|at|by} the EDGE{| side}
    {go|walk|slip|run} {off screen|out of sight|off camera} {to|on|at} the EDGE
    {leave|exit|quit|walk out of|swim out of|ride out of} {the picture|the screen|the image|the video|frame} {on|to|through|at} the EDGE{| edge|-hand side}
    {walk|run|drive|go|slide|pass} off the EDGE {edge|side|side of the screen|edge of the frame}
  jumps: |
    {jump|leap|hop|bounce|spring}{| up| into the air| high}
    {leave the ground|get off the ground|go airborne|be in mid-air|take off|get some air}
    {launch|throw|fling} {itself|himself|herself} {into the air|upward}
    {jump|bounce|hop} {up and down|on the spot|around}
    jump{||| up| twice| once| three times| up high| in the air}
    {leap|spring|hop|jump} {off the ground|up into the air|about|in place}
  jumps SIDE: |
    {jump|leap|hop|spring|bounce|pounce|dive} {SIDE|to the SIDE|towards the SIDE|SIDEward|off to the SIDE|from OPPOSITE to SIDE}
    {make|take} a {leap|jump|hop} {to|towards} the SIDE
  falls: |
    {fall|fall down|fall over|trip|tumble|collapse|tip over|topple}
    {fall|drop|tumble|crash} {to|on|onto} the {ground|floor|grass|snow}
    {lose {its|his|her} balance|take a fall|wipe out|hit the ground}
    {be|get} {knocked over|knocked down|dropped|tackled}
    {slip|trip|stumble} and *{fall|go down}
    {fall|fall over|fall down|go sprawling|land on the floor|trip over|be thrown to the ground|be taken down|be floored|hit the deck|go tumbling}
    {lose {its|his|her} footing|fall flat|fall backwards|fall on {its|his|her} back|drop to the floor|come crashing down|be brought down}
  lowers: |
    {sit|lie|kneel|crouch|bend|squat|duck|lay|get} down
    {crouch|kneel|squat|stoop|duck|bend over}
    {lie|sit|settle|stretch out|flop} down {on the ground|on the floor|on the grass|to rest|on its side}
    {get|drop|go down} {on|onto|to} {one knee|its knees|all fours|its belly}
    {take a seat|lower {itself|himself|herself}}
    {lean|bend} {down|to the ground|low}
    {lie down|sit down|kneel down|get low|go into a crouch|drop to {its|his|her} knees|settle down on the ground}
  rises: |
    {stand|get|sit|straighten|rear} up
    {rise|get to {its|his|her} feet|stand up again|get back up}
    {stand up|get up|pick {itself|himself|herself} up|come up from a squat|rise to {its|his|her} feet|get off the floor|straighten up again}
  turns: |
    {turn|spin|swing|wheel|twirl|whirl} {around|round|about}
    {turn|rotate|spin|pivot}{| on the spot| in place| in a circle}
    turn {to face|toward|towards|to look at|away from|{its|his|her} back to} {us|the camera|the viewer}
    turn {sideways|{its|his|her} body|side-on|to face the other way}
    {do|make} a {turn|spin|pirouette|half turn}
    {turn|swing|spin|wheel|come|twist} {round|around} {to face the camera|to face us|to look back|on the spot|completely}
    {turn around|turn round|make a turn|turn about|change the way it faces}
  returns: |
    {come|go|turn|run|walk|head|double|swim} back
    {go|walk|run|move|drive|wander} {away|off|out|one way|to the left|to the right} {and|and then|but then} *{return|turn back|come back again|go back|head back}
    {change|reverse|switch} {direction|course}
    {go|walk|run|move|pace|swing} {back and forth|to and fro|there and back|left and then right|right and then left}
    {return|get back} to {where {it|he|she} {started|began}|the starting point}
    {make|do} a U-turn
    turn {around|round} and *{go|walk|run} {back|the other way}
    {run|go|walk|dart|swim|head} {off to one side|out|off|forward|ahead|over there} {and then|and|only to turn and|but} *{come back|run back|return|double back}
    {stop|pause|hesitate} and *{go back|head back|walk back|retrace {its|his|her} path}
    {go back the way it came|have second thoughts and *turn back|do an about-turn|end up where it started}
  stops: |
    {stop|halt|pause|brake|pull up|pull over}
    come to a {stop|halt|standstill|rest}
    {stop|quit|cease} {moving|walking|running|driving}
    {walk|run|move|drive|roll} {and then|for a while and then|at first and then} *{stop|stand still|wait}
    slow down{| and *stop| to a stop}
    {grind to a halt|draw up|stop short|stop dead|freeze|stop in {its|his|her} tracks|roll to a stop|finally *stop}
  starts: |
    {start|begin} {moving|to move|walking|to walk|running|to run|driving}
    {set off|pull away|pull out|get going|start off|speed up|accelerate}
    {wait|stand still|be still} {at first |}and then *{move|walk off|go|run|drive off}
    {break into a {trot|sprint|gallop|jog}|take off running|get moving|get under way|move off from a standstill|spring into motion}
relation:
  crosses ($1): |
    {pass|cross|overtake|go past|walk past|run past|drive past|move past|ride by|pass by|swim past} <other>
    {go|get|move|switch|run|walk|cross over} to the {other|opposite|far} side of <other>
    {cross paths|swap places|change sides|trade places} with <other>
    {go|move|run|walk|pass} from {one side|the left|the right} of <other> to the {other|opposite side}
    {get|speed|squeeze|slip|race|cycle} {past|by|around} <other>
    {cross|cut across} the path of <other>
    catch up with <other> and *pass
    {pass|overtake|go past|ride past|walk by|run past|drive by|get ahead of|pull ahead of} <other>
    {cross|go|run|switch|get} {from one side of <other> to the other|over to the other side of <other>}
  in front of ($1): |
    {pass|walk|run|cross|move|go|drive|swim|step|cut} in front of <other>
    {be|stand|sit} in front of <other>
    {hide|block|cover|obscure|occlude} <other>{| for a moment| from view| briefly}
    {block|get in the way of} {the|our} view of <other>
    {come|pass|walk} between {the camera|us} and <other>
    {pass|go by} on the near side of <other>
    be {nearer|closer} to the camera than <other>
    {pass|walk|cross|go|run|cut across} {in front of|right in front of|just in front of} <other>
  behind ($1): |
    {pass|walk|run|cross|move|go|drive|swim|slip} behind <other>
    {be|stand|sit|hide} behind <other>
    {be|get} {hidden|blocked|covered|obscured|occluded|partly hidden} by <other>
    {vanish|go out of sight|be lost from view|be hidden|drop out of view} behind <other>
    {come out|emerge|reappear} from behind <other>
    {pass|go by} on the far side of <other>
    be {further|farther} from the camera than <other>
    {disappear|duck|get hidden|go|pass|get lost|be briefly hidden|walk round} behind <other>
  joins ($1): |
    {join|approach|meet|reach|come to|go to|get to} <other>
    {walk|run|come|go|move|swim|drive|head} {up to|over to|toward|towards|closer to|back to} <other>
    {catch up with|meet up with|close in on|get close to|arrive at|draw near to} <other>
    {end up|arrive|finish} {next to|beside|with} <other>
    {go|come|run} to {greet|meet|see} <other>
    {rejoin|return to|make for} <other>
    {join|come over to|walk up to|run towards|go over to|move toward|trot up to|make {its|his|her} way to|come up alongside|swim towards|close the gap to} <other>
  leaves ($1): |
    {leave|abandon|quit} <other>{| behind}
    {walk|run|move|go|swim|drive|wander|back|pull|get|break} away from <other>
    {split off|separate|part|depart|escape|flee|stray} from <other>
    {part ways|part company|split up} with <other>
    start {next to|beside|with} <other> {and|but} then *{go off|walk away|leave}
    {get|move} {further|farther} from <other>
    leave the side of <other>
    {leave|walk off from|wander away from|run from|turn away and *leave|move off from|distance {itself|himself|herself} from|break off from} <other>
  with ($1): |
    {be|stand|sit|stay|remain|keep|wait|lie} {with|next to|beside|near|close to|by|together with} <other>
    {walk|run|move|ride|travel|swim|drive} {with|next to|beside|along with|side by side with|together with|abreast of} <other>
    {accompany|escort|stick with|stick close to|keep pace with} <other>
    {be|stay|keep|stand} {at the side of|by the side of|in the company of} <other>
    never *{leave|stray from} <other>
    {walk|run|swim|ride|stroll|jog|fly} {alongside|beside|with|next to|arm in arm with|in step with|shoulder to shoulder with} <other>
    {stay|remain|keep|stick} {with|by|beside|close to|at the side of|near} <other>
  follows ($1): |
    {follow|chase|pursue|trail|tail} <other>
    {go|walk|chase|swim|race|drive|hurry|come} after <other>
    {follow|trail|come along|keep|trot along|lag} {behind|close behind|just behind} <other>
    {be|get} {pulled|towed|led|dragged} {by|along by} <other>
    try to {catch|keep up with} <other>
    bring up the rear behind <other>
    {follow|chase|run after|follow right behind|walk in the wake of|come along behind|go chasing after|tag behind} <other>
  leads ($1): |
    {lead|guide} <other>{| along}
    {be|walk|run|ride|drive|go|stay|swim|keep} ahead of <other>
    {be|get} {followed|chased|pursued|trailed} by <other>
    {be|get} {pushed|shoved|wheeled} {by|forward by} <other>
    {lead the way for|go before|set the pace for} <other>
    have <other> {following|chasing|on {its|his|her} tail}
    be in the lead over <other>
    {lead|run ahead of|walk ahead of|be chased by|be followed by|stay ahead of} <other>
  opposes ($1): |
    {go|walk|move|run|drive|swim|head} {the other way from|in the opposite direction to|the opposite way to|against|counter to} <other>
    {go|walk|move|head} in a different direction {from|than} <other>
    {go|walk|move|travel} {opposite to|the opposite direction of|contrary to} <other>
  left of ($1): |
    {be|stand|sit|stay|walk} {to|on} the left {of|side of} <other>
  right of ($1): |
    {be|stand|sit|stay|walk} {to|on} the right {of|side of} <other>
  on ($1): |
    {be|sit|stand|lie|perch|rest|climb} {on top of|on the back of|above} <other>
  under ($1): |
    {be|lie|sit|stand|swim} {under|below|beneath|underneath} <other>
    be {ridden|driven|mounted} by {a|the} <person>
  nearest to ($1): |
    {be|stand|stay|get|come} {closest to|nearest to|nearest} the <bare>
  farthest from ($1): |
    {be|stand|stay|keep} {farthest|furthest} from the <bare>
# An action for pictures to judge, which also shows in the boxes.
mixed:
  $0; jumps: |
    [{jump|leap|hop|vault|bounce} {over|across|onto|off|into|from|on|down from} {a|the} <scenery>]
    [{jump|leap|spring} {for|after|to catch|at} {a|the} <item>]
    [{jump|hop|bounce} <place>]
    [{do|perform} a {backflip|somersault|long jump|high jump|jump shot|ollie}]
  $0; falls: |
    [{fall|tumble|slip|topple} {off|from|into|down|out of} the <scenery>]
  falls: |
    {fall over|fall down|trip and *fall|collapse} <place>
  $0; lowers: |
    [{bend|crouch|kneel|stoop|squat|bend down|bend over} to {tie a shoe|pick up a <item>|look|pet the <beast>|get something|grab a <item>|drink}]
    [{sit|lie|kneel} down {on|at|in|by} the <scenery>]
  $0; rises: |
    [{get|stand|rise} up from {the|a} {chair|sofa|bench|bed|floor|ground|seat}]
  $0; moves up: |
    [{climb up|go up|walk up|run up} {the|a} {stairs|ladder|wall|tree|slope|steps|hill|rope}]
  $0; moves down: |
    [{go down|walk down|come down|climb down|slide down} {the|a} {stairs|ladder|steps|slide|pole}]
  $0; moves: |
    [{run|walk|swim|go|fly|drive|ride} {in circles|in a circle|in a loop|in a zigzag|around the <bare>|backwards|backward|forwards|in a line|up and down|sideways}]
    [{move|walk|go|step|roll} {backwards|in reverse|forwards|on tiptoe|with a limp}]
  $0; still: |
    [{stand|sit|lie|graze|eat|sleep|wait} <place>] {without moving|motionless|and *stay put|without changing position}
  "does $1 $2 $3; follows (vehicle: $3)": |
    [words: {push|shove|wheel}] [words: {the|a}] [words: {cart|trolley|wagon|car|wheelchair|sled|buggy|kart|bike}]
  "does $1 $2 $3; leads (vehicle: $3)": |
    [words: {pull|tow|drag}] [words: {the|a}] [words: {cart|trolley|wagon|trailer|sled|carriage|boat}]
  leads (other): |
    {be|get} {pushed|pushed along|wheeled along|chased|pursued} by {another|the other|someone|the other one}
  enters EDGE; moves SIDE: |
    {enter|come in|appear} {on|from|at} the EDGE and *{walk|head|go|run|move} {SIDE|to the SIDE}
  still: |
    {wait|stand by|stay behind|hold back|sit it out|watch without moving} {while|as|when} {the other|another|the other one|its partner|the <beast>} {jumps|leaps|runs|moves off|goes first|walks away|crosses}
mutual:
  follows (other): |
    {follow|follow behind|trail behind|lag behind|give chase|do the pushing|do the chasing|be in pursuit|push from behind|come along behind}
  leads (other): |
    {lead|lead the way|be in the lead|be ahead|be out in front|be chased|be followed|lead the {pack|group|race|herd}|be ahead of all the others|take the lead}
  behind (other): |
    {be|get} {hidden|occluded|blocked from view|covered up}{| for a moment| briefly}
  opposes (other): |
    {go|walk|move|drive|swim|head} {the other way|the opposite way|the wrong way|in the opposite direction|against the {traffic|crowd|current|stream|tide of people}}
  joins (other): |
    {join in|catch up|join up|join the {herd|rest|flock|others}|rejoin the group}
  leaves (other): |
    {go off alone|break away|wander off alone|leave the {group|herd|pack}|stray|split off}
  crosses (other): |
    {overtake|do the overtaking|go past|pass}
together:
  crosses (other): |
    {pass|cross|walk past|go by|run past} {each other|one another}{| <place>}
    {swap places|change sides|cross paths|trade places}
  with (other): |
    {stay|walk|stand|move|be|keep|run|stick|swim} {together|side by side|next to each other|close together|as a pair|in a group|hand in hand}
  with (other) at start: |
    {be already together|start out together|be side by side at first|begin next to each other}{| when the last one arrives| before the other comes}
  joins (other): |
    {meet|come together|meet up|gather|approach each other|walk toward one another|converge}
  leaves (other): |
    {split up|separate|part ways|move apart|go their separate ways|scatter}
  $0: |
    [{fight|play|wrestle|dance|talk|compete|spar|argue|box}{| with each other| together| <place>}]
    [{hug|kiss|groom|push|face|greet|chase|bite} {each other|one another}]
ranked:
  fastest: |
    {move|run|walk|go|drive|swim|ride} {fastest|the fastest|faster|faster than the {other|others|rest}|most quickly|at the highest speed}
    {be the fastest|be quicker|be in the biggest hurry|be the quickest|outpace the rest|have the most speed}
  slowest: |
    {move|run|walk|go|drive|swim} {slowest|the slowest|slower|more slowly|the least|less than the {other|others}}
    {be the slowest|take {its|his|her} time|be the least active|cover the least ground|dawdle}
  busiest: |
    {move|walk|run|travel|wander|move around|roam} {the most|most|more than the {other|others}|the farthest|furthest|the longest way}
    {cover|travel|go} {the longest distance|the greatest distance|more ground|the most distance|the most ground of all}
    {take the longest route|have the longest path|be the most active|get around the most}
  largest: |
    {be {the largest|the biggest|bigger than the {other|others}|the tallest|larger}|take up the most {space|room}}
  smallest: |
    be {the smallest|smaller than the {other|others}|the shortest|the tiniest of all}
  $0: |
    {be|be|stand|sit|stay} <position>
    be <position>
    be {<position>|<beside>}
ranking:
  fastest: |
    {fastest|faster|quickest|speediest|fastest moving}
  slowest: |
    {slowest|slower}
  busiest: |
    {most active|liveliest|most restless}
  largest: |
    {largest|biggest|larger|bigger|tallest|taller}
    {largest|biggest|larger|bigger}
  smallest: |
    {smallest|smaller|tiniest|shortest|littlest}
    {smallest|smaller}
  nearest: |
    {nearest|closest|nearer|closer|foreground|front|nearby|frontmost}
  farthest: |
    {farthest|furthest|most distant|distant|far|background|faraway}
  SIDEmost: |
    {SIDEmost|SIDE|SIDE-hand|SIDE most|far SIDE}
    {SIDEmost|SIDE}
  highest: |
    {highest|topmost|upper|top}
  lowest: |
    {lowest|bottom|lower}
  central: |
    {middle|central|center}
acting:
  moves: |
    {moving|walking|running|swimming|flying|speeding|rolling}
  still: |
    {parked|stationary|motionless|still|static|unmoving}
  jumps: |
    {jumping|leaping|bouncing}
  falls: |
    {falling|tumbling}
  moves closer: |
    {approaching|oncoming}
  $0: |
    [{sleeping|sitting|standing|dancing|eating|grazing|smiling|barking|singing|waving|crouching|fighting|resting}]
when:
  first: |
    first
    first
    {first|first|first|earliest|earlier|sooner|before the other|before the others|before anyone else|first of all|before the other one does}
  last: |
    {last|last|last|latest|after the other|after the others|after everyone else|last of all|only after the other one has}
    last
  second: |
    {second|second|in second place}
  third: |
    third
# What boxes cannot tell.
action:
  "": |
    {wave|clap|smile|laugh|cry|shout|nod|yawn|cheer|sing|talk|speak|point|stretch|sneeze|pray|pose|salute|bow|applaud|gesture|watch}
    {wave|raise|clap|shake|lift|swing|cross|fold|wash|move|lower|stretch out|put up|rub} {his|her|their|a|both} {hand|hands|arms|head|leg|left hand|right arm|left foot|right hand}
    {hold|hold|carry|carry|pick up|put down|drop|lift|grab|take|use|open|hold up|pass|hand over|bring|show|drag|pull|push|fix|clean} {a|a|the|his|her} {<item>|<item>|<colour> <item>|<gear>}
    {throw|catch|kick|hit|toss|bounce|dribble|shoot|serve|head|roll|swing|spin|juggle|strike|dunk|block} {a |the |a |}{ball|ball|<colour> ball|frisbee|football|basketball|<item>}
    {ride|ride|drive|steer|pedal|row|paddle|fly|operate|sail|mount|get on|get off|get out of|get into|repair|wash|park|board} {a|a|the|his} {<craft>|<craft>|<colour> <craft>}
    {ride|ride on|stand on|sit on|balance on|sit in|be on|be in} {a|the} {horse|bike|skateboard|surfboard|motorcycle|boat|scooter|swing|sled|<craft>|<colour> <craft>}
    {feed|pet|stroke|hug|hold|carry|train|wash|brush|groom|walk|call|watch|film|tease|play with|touch|catch|ride|milk|handle} {a|the|his|her} {<beast>|<colour> <beast>}
    {talk to|hug|kiss|help|teach|punch|kick|tackle|lift|dance with|shake hands with|look at|interview|wave to|push|throw|fight|wrestle with|hold down|pin|greet|photograph} {a|the|another} <man>
    {eat|cut|cook|peel|serve|bite|chew|taste|make|stir|pour|drink|sip} {a sandwich|an apple|noodles|food|a cake|soup|tea|water|wine|something|from a cup|ice cream}
    {play|play|practise|tune} {the guitar|the piano|the drums|a violin|tennis|football|soccer|basketball|chess|cards|badminton|volleyball|baseball|hockey|with a toy|ping pong}
    do {push-ups|sit ups|squats|yoga|a handstand|a cartwheel|tricks|a stunt|karate|gymnastics|exercise|chin ups|the splits|a forward roll|a wheelie|parkour|the dishes}
    do the {talking|driving|rowing|filming|pedalling|throwing|cooking|lifting|work|navigating}
    {brush|comb|dry|tie|wipe|scratch|cover|touch} {his|her} {hair|teeth|face|shoes|eyes|nose}
    {shoot|fire|aim|load|swing|wield} {a |the |}{rifle|arrow|crossbow|pistol|sword|bat|club|axe|hammer}
    {talk on the phone|read a book|take a photo|take pictures|write on a board|type|check the time|give directions|give orders|give a speech|smoke|sweep the floor|paint a wall|dig a hole|lift weights|score a goal|win the point|pay|queue}
    {take off|put on|adjust|pull up|zip up|lose|drop|take out} {his|her|a} <clothes>
    {climb|climb on|scale|hang from|swing on|lean on|knock on|open|close|clean|paint|hold on to|lean out of} {a|the} <scenery>
    {roll|roll over|flip|tumble about|somersault|crawl under a net|spin on {his|her} head|flip over|roll around|swing|kick|punch the air}
    {try to|pretend to|be about to|get ready to|learn to|want to|fail to} {catch a <item>|stand|swim|climb|open the <scenery>|hit the ball|reach the <item>|ride}
    {turn|tilt|lower|raise|shake} {his|her} head{| to the left| to the right| away}
    be {carried|held|fed|lifted|helped|hugged|taught|hit|interviewed|filmed|tickled|pinned down} by {a|the|another} <man>
pastime:
  "": |
    {surf|ski|dance|skateboard|snowboard|fish|cook|paint|box|wrestle|dive|climb|row|kayak|juggle|knit|read|eat|drink|sing|work|exercise|bowl|fence|windsurf|paraglide|skydive|parasail|wakeboard|sunbathe|shop|study|perform|breakdance|golf|snorkel|rollerblade|sleep|talk|smile|play}
behaviour:
  "": |
    {eat|eat|graze|drink|feed|sleep|play|bark|roar|yawn|pant|sniff|dig|peck|chew|stretch|howl|purr|beg|bathe|forage|hunt for food|rest|scratch|roll|climb|splash|float|hover|nurse}
    {eat|chew|chew on|nibble|peck at|lick|sniff|bite|swallow|munch|feed on|search for|look for|steal|drink} {grass|food|hay|leaves|a bone|seeds|a carrot|milk|water|something|a treat|bamboo|meat|from a bowl|the ground}
    {wag|shake|flap|raise|lower|lift|turn|swing|lick|open|spread|scratch|stick out|move|bob|nod} {its|its|his|her|the} {tail|head|head|wings|paw|trunk|mouth|ears|neck|front legs|tongue|left leg}
    {play with|catch|carry|fetch|bite|paw at|push|nudge|hold|grab|bat at|tug at|pounce on|drop|sniff at|stare at|tear} {a|the} {<item>|<item>|<colour> <item>}
    {attack|bite|lick|groom|fight|fight with|play with|sniff|nuzzle|butt|kick|hug|watch|look at|bark at|wrestle with|feed|peck|touch|threaten|cuddle} {a|the|another|the other} {<beast>|<man>}
    be {fed|petted|stroked|held|washed|brushed|attacked|bitten|licked|trained|carried|teased|milked|sheared|groomed|caught|surrounded}{| by a <man>| by the <beast>| by another| by its owner}
    {roll over|roll on its back|roll in the mud|lie on its side|stand on its hind legs|rear|shake itself dry|clean itself|curl up|play dead|do a trick|bare its teeth|give a paw|flip onto its back|tuck in its head|come up for air}
    {lower its head to {eat|drink|graze}|lift its head to look|reach up for leaves|put its head in the <scenery>|stick its nose into a <item>|try to climb the <scenery>|climb {on|onto|out of} the <scenery>}
    have a {<item>|stick|fish} in its {mouth|beak|paws}
# What a thing is known for.
fact:
  "": |
    {<animal-fact>|<vehicle-fact>}
    {keep the rain off|tell the time|hold water|make music|give light|grow on trees|need charging|protect the head|keep you warm|make the noise|cause the splash|cast the shadow|raise the dust}
    be {used for|meant for|made for|good for|designed for} {cutting|sitting|drinking|writing|carrying things|cooking|hitting a ball|calling people|cleaning|safety|riding waves}
    {can|could|would|might} {be eaten|break if dropped|float|store things|cut bread|be worn|hurt someone|be thrown|burn|be recycled|help in the rain|cost the most}
    be {being ridden|being thrown|being steered|being towed|making the sound|causing the dust|powering the ride|likely to break|most dangerous}
animal-fact:
  "": |
    {purr|give milk|lay eggs|have a hump|have a trunk|live in the desert|give wool|catch mice|breathe under water|hibernate|carry its young in a pouch|eat bamboo|chew the cud|have feathers|live on a farm}
    be {kept as a pet|known as a loyal friend|known for its long neck|a predator|a mammal|raised for meat|native to Africa|a symbol of peace|famous for being slow|used for herding}
    {can|could|would|might} {fly south|pull a plough|guide the blind|be ridden|herd sheep|survive without water|scare a burglar|talk|sting|be milked}
vehicle-fact:
  "": |
    {have two wheels|have four wheels|need fuel|run on rails|carry passengers|have an engine|need no petrol|need a licence|take children to school|put out fires|travel on water}
    {be {powered by pedals|made for racing|built for cargo|best for the environment}|{can|could|would} {fly|carry the most people|get you there fastest|cross a sea|take you to hospital}}

# Phrases that SFT never sees: some for GRPO, and others for the test.
grpo:
  $0: |
    the <subject> {that|who} <grpo-deed:singular>
    {the|a} <subject> {that <grpo-deed:past>|<grpo-deed:ing>|is <grpo-deed:ing>}
    the <subject> that <grpo-deed:singular>{| <when>}
  $0; all: |
    the <several> that <grpo-deed:plural>
grpo-deed:
  moves: |
    {roam|amble|scurry|stride}{| about| around}
  moves SIDE: |
    {proceed|advance|scurry} in {a SIDEward direction|the direction of the SIDE edge}
  moves closer: |
    {close in on|bear down on|charge at} {the camera|us}
  moves away: |
    {shrink|dwindle} {in the picture|into the distance}
  still: |
    {be rooted to the spot|stay frozen|be fixed in place}
  enters: |
    {wander|burst|slip} into {the image|the video}
  exits: |
    {quit|abandon} the {scene|image}
  jumps: |
    {pounce|bound|vault}
  falls: |
    {keel over|take a tumble|faint}
  lowers: |
    {hunker down|curl up on the floor}
  returns: |
    {retrace {its|his|her} steps|backtrack}
  crosses ($1): |
    {whizz|brush|breeze} {past|by} <other>
  in front of ($1): |
    {screen|eclipse|mask} <other>
  behind ($1): |
    {be|get} {screened|eclipsed} by <other>
  joins ($1): |
    {sidle up to|home in on|link up with} <other>
  leaves ($1): |
    {peel off|drift apart|detach} from <other>
  with ($1): |
    {hang around|hang out with|flank} <other>
  follows ($1): |
    {shadow|stalk|hunt} <other>
  leads ($1): |
    {precede|haul} <other>
test:
  $0: |
    the <subject> {that|who} <test-deed:singular>
    {the|a} <subject> {that <test-deed:past>|<test-deed:ing>|is <test-deed:ing>}
    the <subject> that <test-deed:singular>{| <when>}
  $0; all: |
    the <several> that <test-deed:plural>
test-deed:
  moves: |
    {saunter|scamper|prowl|cycle}{| along| around}
  moves SIDE: |
    {amble|sprint|glide|bear} {SIDE|over to the SIDE-hand side}
  moves closer: |
    {advance on|make for|rush at} {the camera|the person filming}
  moves away: |
    {withdraw|draw back|distance itself} from {the camera|the viewer}
  still: |
    {linger|loiter|idle} {in one area|on the spot}
  enters: |
    {come on the scene|make {its|his|her} appearance}
  exits: |
    {wander|head} out of {the image|the video}
  jumps: |
    {take to the air|lift all feet off the ground|skip into the air}
  falls: |
    {come a cropper|take a spill|end up flat on the ground}
  lowers: |
    {sink to the floor|double over|plop down}
  returns: |
    {make a round trip|loop back|circle back}
  crosses ($1): |
    {outrun|leapfrog|skirt} <other>
  in front of ($1): |
    {conceal|blot out} <other>
  behind ($1): |
    {be|get} concealed {by|behind} <other>
  joins ($1): |
    {seek out|gravitate toward|team up with} <other>
  leaves ($1): |
    {desert|ditch|walk out on} <other>
  with ($1): |
    {cling to|huddle with|tag along with} <other>
  follows ($1): |
    {be on the heels of|go in pursuit of|track} <other>
  leads ($1): |
    {be|get} {hunted|shadowed|tailed} by <other>

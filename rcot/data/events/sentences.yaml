# Whole queries, as people write them, under the plans that they mean. wording.yaml explains the marks.
sentence:
  $0: |
    [animal: {ocelot|wombat|walrus|iguana|dalmatian|starling|salmon|lobster|bison|mantis|poodle|cockatoo}]
    {a|the} [animal: {ocelot|wombat|walrus|iguana|dalmatian|starling|salmon|lobster|german shepherd|manta ray|lioness}]
    {a |the |}[thing: {stapler|trampoline|lantern|harpoon|saxophone|wind turbine|hula hoop|pumpkin|waterfall|chainsaw|ski-lift|dumbbell|cactus}]
    {a |the |}[vehicle: {hovercraft|gondola|zeppelin|unicycle|segway|steamroller|monster truck|cable car|hot air balloon|e-bike|catamaran}]
    {a |the |}[person: {ballerina|lifeguard|barista|astronaut|cheerleader|matador|postman|busker|umpire|granny|juggler}]
    {a|the} [thing: {|<colour> |<make> }<scenery>]{| <position>}
    the [thing: <scenery>]{| <position>| <beside>}
    a [thing: pair of {skis|scissors|boots|headphones|gloves}]
    a [thing: {piece|sheet|roll|bunch|pile|slice} of {paper|cloth|bread|wood|flowers}]
    a [thing: {horse|dog|cat|bird|fish|car|bike} {brush|bowl|cage|tank|key|lock|statue|leash}]
    a [thing: {toy|stuffed|plastic|paper} {duck|bear|horse|train|dinosaur}]
    a [vehicle: <craft> {kind of|style|like} {vehicle|thing|machine}]
    [animal: <colour> {coloured|colored|feathered|haired|furred} <beast>]
    an [thing: {upturned|overturned|unopened|inside-out|upright} <item>]
    a [vehicle: <colour> <craft> {upside down|on its side|with its doors open|covered in mud|with number 12}]
    the [person: <man> with {number 7|the number 23|a logo|a name|stripes} on {his|her} {back|shirt|chest}]
    the [person: {player|runner|rider|driver} number {3|10|42|118}]
    the [person: <man> with {long|short|curly|grey|blond|red} hair]
    the [person: <man> with {his|her} {arms folded|hands in the pockets|back to us|hair tied up|sleeves rolled up|hood up}]
    a [person: <man> with a <gear> {in his hand|in her left hand|in the right hand|on his back|over her shoulder|around the neck}]
    the [animal: <beast> with {a white patch on its|a mark on the|a black tip on its|mud on its|a ring around the} {face|back|left side|tail|neck|front leg}]
    an [animal: <beast> with a <item> in its mouth]
    the [animal: <beast> {having|that has} {long horns|a short tail|big ears|<colour> fur}]
    the [animal: {darker|lighter|paler|darkest|lightest|fluffier|younger|older} <beast>]
    the [person: <man> {who is wearing|who wears|that wears|is wearing|who has|who is in} {a <colour> <clothes>|<colour> <trousers>}]
    a [person: <man> in <colour> <clothes> and <colour> <trousers>] [<action:ing>]
    [person: <man> with <colour> <clothes>] is [<action:ing>]
    [person: {Ronaldo|Federer|Anna|Tom|Serena|Mr Lee|Santa}] is [<action:ing>]
    a [thing: {hand|finger|foot|human hand|arm}] {is |}[{holding|touching|feeding|petting|pointing at|picking up} {a|the} {<beast>|<item>}]
    the <person> [{responsible for|in charge of|looking after|taking care of} the <beast:many>]
    the <person> [{engaged in|busy with|involved in|taking part in} {a fight|a game|conversation|the race|cleaning}]
    the <animal> [{engaged in|absorbed in|in the middle of} {a fight|play|a meal|grooming}]
    the <person> [{offering|giving|handing|providing|tossing|bringing} {food|a treat|water|a <item>} to the {<beast>|<man>}]
    the <person> [using a <item> to {hit|clean|reach|attract|feed|poke} the {<beast>|<item>}]
    the <animal> [using its {paw|trunk|beak|nose|mouth} to {reach|push|grab|touch} the <item>]
    the <animal> [{enjoying|having|finishing|sharing} {its meal|a bath|a nap|some food}]
    the <subject> [{surrounded|circled|flanked|watched} by {<beast:many>|people|<man:many>}]
    the <subject> [{among|amid|in the midst of} {the|other|some} {<beast:many>|trees|rocks|plants|people}]
    the <subject> [{between|sandwiched between|squeezed between} two {<beast:many>|<craft:many>|<man:many>}]
    a <person> [at the {back|front|side|wheel|helm|rear|stern} of {a|the} <craft>]
    <person> [{in|inside|on|aboard|on board} {a|the} {<craft>|<colour> <craft>}]
    a <person> is [{showing|teaching|explaining} {how to <pastime>|a <beast> to sit|a trick}]
    a <person> {is |}[{going|getting|coming} {to bed|ready|dressed|home|out of the water|off the bus|on a horse}]
    a <person> [{pulling|pushing|lifting} {himself|herself} up{| on a bar| on the rings}]
    a <person> [{falling asleep|leaving a tip|turning a page|turning on the light|crossing {his|her} legs|stopping the ball|starting the engine|following a recipe|passing the ball|entering a code|returning a serve|running a stall|leading a song|joining two pipes|rising on tiptoe|moving a chess piece}]
    the <person> who [{passes the ball|drops a coin|turns the wheel|leaves a bag behind|stops the traffic|moves the table|lowers the flag|raises the cup|returns the ball|starts the fight|lets go of the rope|loses a shoe}]
    the <person> who [{throws|takes down|lifts|trips|pins|knocks over|flips|pushes over} {the other|his opponent|her rival|the other one}]
    the <person> who [{hops off|steps off|gets off|climbs out of|jumps on|hangs on to|lets go of} the <craft>]
    a <animal> is [{lying|laying|sitting|rolling|lazing|playing|messing} around{| <place>}]
    a <animal> [{looking|searching|sniffing|digging|waiting|begging} for {food|a toy|its owner|scraps}]
    the <animal> is [{looking|facing|peering} {towards|to} the {left|right}{| side}]
    a <subject> [{facing|pointing|leaning|tilted} {left|right|away|forward|away from the camera|the camera|us}]
    a <vehicle> [{turning|drifting|skidding|leaning} {at a corner|through the bends|into a side street|round the roundabout|at the junction}]
    a <vehicle> [{going|passing|moving} from {sun to shadow|the road to the grass|one lane to another|the tunnel to daylight}]
    a <vehicle> [{crossing|passing|entering|leaving|approaching} {a junction|the intersection|a traffic light|the harbour|the station|a roundabout|the pit lane}]
    a <vehicle> [being {towed|washed|repaired|loaded|lifted|ridden|driven}{| <place>}]
    a <vehicle> [in the {left|right|middle|fast|outside} lane]
    a <thing> [{hanging|mounted|fixed|stuck|drawn} {on|from|to} the {wall|ceiling|door|tree|fence}]
    a <thing> is [{placed|kept|put|left|set} {on|in|near|under} the <scenery>]
    a <thing> [{full of|filled with|covered with} {water|food|snow|sand|fruit}]
    a <subject> [{partly|half|barely} {visible|hidden by the <scenery>|out of the frame|in the water|in shadow}]
    a <subject> [{reflected in|seen through|shown on} the {mirror|window|screen|water}]
    the <subject> [{outside|inside|opposite|across from|in front of|behind} the {shoe|book|coffee|toy|flower} {shop|store|stall}]
    the <person> who [{goes into|comes out of|steps out of|enters|leaves|looks into|stops at} the {shoe|book|coffee|toy|flower} {shop|store|stall}]
    {find|segment|track|show me|please find|highlight|mask|select|I want|can you find|where is|locate|cut out|follow|pick out} the <subject> {that <deed:singular>|<deed:ing>|<position>}
    {find|segment|track|show me|highlight|select|I am looking for|please mark|where is|there is|this is|it is} {the|a} <subject> {<position>|<placed>|<deed:ing>}
    {in the video|in this clip|at some point|while the others watch|as the camera pans|without any warning|after a while}, the <subject> <deed:singular>
    {who|what} <anything>{<event:singular>|is <event:ing>|<relation:singular>}?
    {the one|whoever is|anyone|the one who is} <anything>[<action:ing>]
    a <animal> is <gait:ing> {with its owner watching|while a <man> {films|watches|claps}|and a <man> is {watching|standing nearby|sitting}|as a <beast> {sleeps|looks on|runs away}}
    a <person> is [<action:ing>] {while another {runs past|sits down|jumps|walks away|watches}|and others are {watching|cheering|walking by}|as the <beast> {jumps|runs off|waits}|with a crowd behind}
    the <animal> that [<behaviour:singular>] {while the other {runs around|walks off|jumps|lies down}|when the <man> {arrives|leaves|turns around}|after the <beast> has left}
    a <person> <position> [<action:ing>] and [<action:ing>]
    a <animal> is <position> <beside> [<behaviour:ing>]
    a <person> is [{standing|sitting}] <position> [<action:ing>]
    <person> [{standing|sitting|lying}] <beside>
    <person> [{standing|sitting|waiting} <place>] <position>
    a <animal> is [{sitting|standing|lying|resting|eating}] {<beside>|<position>}
    a <vehicle> is <position> <event:ing>
    a <animal> is <position> {<event:ing>|<relation:ing>}{| with others around| in the <area>}
  $0; moves: |
    a <person> {in walking|is walk|is in motion|on the move|is moving about}
    the <subject> {in constant motion|that keeps moving|moving here and there|moving from place to place|that changed its position|on the go}
    {a |the |}<animal> is [{swimming|flying|walking|running} {freely|alone|happily|fast|slowly|very fast}{| <place>}]
    {a |the |}<vehicle> [{driving|moving|running|going} {fast|slowly|straight|ahead|at speed}{| <place>}]
    <person> [{going for a|out for a|taking a} {walk|run|ride|swim|stroll}]
    a <person> [{walking|running} {a|the|his|her} dog{| <place>}]
    a <person> is [{skiing|skating|cycling|sledding|snowboarding|surfing|riding} down {a|the} {hill|slope|street|mountain|wave|road}]
    the <person> who [{runs|walks|hurries|dashes|cuts} {across|down|along} the {road|square|pitch|lane|crossing}]
    a <animal> [{flying|swimming|running|walking} {among|around|between|over} {other <beast:many>|the plants|the trees|the cones|the rocks}]
  $1; $2; moves; $3: |
    {a |the |}<subject> {is |}[{driving|walking|running|moving|riding|flying|swimming}] {<far>|<far>|<position>}
    {a |the |}<subject> {is |}[{walking|running|swimming|driving|flying} <place>] {<position>|<beside>}
    a <person> is [{walking|running|jogging|strolling}] and [<action:ing>]
  $1; still: |
    {the |}<subject> {that has not moved|that hasn't moved at all|that did not change position|that doesn't go anywhere|not moving|which is not in motion|with no movement|that stayed where it was|standing in place|does not move}
    {without moving|not moving at all|staying in one spot|completely still}, the <subject> {waits|stays there|remains}
  $1; still; $2: |
    {the |}{stationary|motionless|static|parked|immobile} <subject> {<position>|<placed>}{| that never moves| without any motion}
    {without moving|without changing its position|staying in place|standing still}, the <animal> [<behaviour:singular>]
  $0; still: |
    the <animal> is [<behaviour:ing>]{,|} {without moving|without leaving its place|but stays in place|while staying still|without any change of position}
  $1; moves SIDE: |
    {the |}<subject> {going|moving|heading|walking|driving|swimming} {SIDE|SIDEward|to SIDE side|in the SIDE direction|OPPOSITE to SIDE|from OPPOSITE side to SIDE side}{| <place>}
    the {SIDEward|SIDE} {moving|walking|heading} <subject>
    the <subject>, which is {currently |now |}{sailing|driving|walking|flying|going} {to|towards} the SIDE
    a <subject> is {running|walking|moving|swimming|flying} {<place>|<route>} {to|towards|toward} the SIDE{| side| of the screen}
    the <subject> that {made a slight move|shifted a little|took a step|moved a bit|turned and went} to the SIDE{| when the <man> came| after eating}
    the <vehicle> {turning|that turns|that bears} SIDE
  $1; moves SIDE; moves OPPOSITE: |
    <subject> {moving|walking|going|swimming} {to SIDE|SIDE|to the SIDE} {first then|and then|then|and later} {moving |going |}{to OPPOSITE|to the OPPOSITE}
  $1; SIDEmost; moves OPPOSITE: |
    {the|a} <subject> {is |}on the SIDE{| side} {moving|walking|heading|swimming|running} {to the|toward the} OPPOSITE
  $1; $2; moves SIDE: |
    a <person> [{carrying|holding|riding|pushing} a {<item>|<craft>}] {going|moving|and heading|and walking} {to the SIDE|SIDE}
  $1; moves closer: |
    <subject> {coming|running|walking|driving} {to|toward|towards} {camera|the cameraman|the front|the screen}{| <place>}
    the {incoming|oncoming|approaching} <subject>
  $1; moves away: |
    <subject> {going|running|walking|driving} {away from camera|away from us|far away|off into the background|away}{| <place>}
    the {departing|receding|retreating} <subject>
  $1; jumps: |
    {a |the |}<subject> {is jumping|jumps|jump|jumping|is bouncing|hopping} {up and down|two times|high|very high|again and again|happily}
  $1; jumps; moves SIDE: |
    the <subject> that {jumps up|springs up|leaps|hops} and {runs|dashes|heads|goes} {off |away |}to the SIDE
  $1; $2; starts: |
    the <subject> {that|who} [{gets off|climbs down|steps down|lets go|looks up|gets out}] and {starts to run|starts walking|sets off|breaks into a sprint|begins to move}
  $1; starts: |
    a <subject> {start|starts|begin|is starting} {walking|to run|to crawl|moving|to swim}
  $1; $2; jumps: |
    a <person> is [<action:ing>] and jumping{| in the air}
  $1; jumps; $2: |
    {a |}<person> {is |}jumping {and|while} [<action:ing>]
    {a |}<subject> {is |}jumping <position>
  $1; lowers; $2: |
    {the|a} <subject> {sitting down|lying down|crouching down} and {then |}[{<behaviour:ing>|<action:ing>}]
  $2; $1: |
    <placed>{,|} {there is |we see |}a <subject>
    <position>{,|} {there is |is |stands |}{a|the} <subject>
    the <nth> <subject>{|| in line| in the row| of the group| in the queue| in the race}
    the <nth> {one|member} {of|among} the <bare:many>
  $2; $3; $1: |
    the <nth> <subject>{,|} {which is |}<event:ing>
  $1; first: |
    the {leading|lead|foremost} <subject>
  $1; last: |
    the {trailing|rearmost|hindmost} <subject>
    the <subject> {bringing up the rear|that comes last|at the very back of the formation|behind all the others|in the rear}
  $1; SIDEmost; second: |
    {the |}second <subject> {from|on|to} the SIDE{| of the picture}
  $1; SIDEmost; third: |
    {the |}third <subject> from {the |}SIDE
  $1; SIDEmost: |
    {the |}first <subject> {from|on} the SIDE
    {of|among} the {two|three} <bare:many>, the {SIDE one|one on the SIDE}
    the <subject> on the SIDE {of the pair|of the two|side of the group}
  $2; does $1: |
    the [words: {fourth|fifth|sixth|seventh}] <subject>{| in the line| of the group}
  $1; largest: |
    the {bigger|larger|taller} of the two <bare:many>
  $1; smallest: |
    the {smaller|shorter} of the two <bare:many>
  $2; with ($1): |
    the <animal>'s [person: {owner|handler|keeper|trainer|rider}]
  $1; with ($2): |
    the [person: {owner|handler|keeper|trainer|walker|companion}] of the <animal>
    a <subject> {together with|along with|accompanied by|in the company of} a {<animal>|<person>}
  $1; on ($2): |
    the [person: {rider|driver|pilot|passenger}] of the {<vehicle>|[animal: {horse|pony|elephant|<colour> horse}]}
  $1; under ($2): |
    {a|the} {<vehicle>|[thing: {skateboard|surfboard|snowboard|<colour> board}]|[animal: {horse|<colour> horse|bull}]} {is being ridden by|being rode by|ridden by|carrying|under|with} a <person>
    the <vehicle> {that|which} the <person> {rides|is riding|drives|sits on}
  $1; of ($2): |
    {the|a} [vehicle: {bike|motorbike|car|boat|scooter}] {of|belonging to} the <person>
  $2; of ($1): |
    the [person: <man>]'s [vehicle: {bike|motorbike|car|boat|scooter}]
  $1; of (person): |
    {his|her|someone's} [thing: {<gear>|<limb>|<colour> <gear>}]
  $1; of (person); all: |
    {his|her|their} [thing: {shoes|hands|gloves|legs|skis|boots|arms}]
  $1; of (animal): |
    its [thing: <beast-part>]
  $1; $2; of ($3): |
    a [thing: <gear>] <spot> {held|being held|worn|carried} by a <person>
  $1; leads ($2): |
    the <subject> {that|whom|which} the <bare> {follows|chases|is chasing|runs after|is following}
    a <subject> with a <bare> {following it|chasing it|on its heels|following behind}
  $1; follows ($2): |
    the <subject> {that|whom} the <bare> {leads|is leading|pulls along|runs away from}
  $1; crosses ($2): |
    the <subject> {that|whom} the <bare> {passes|overtakes|walks past|rides past|drives by}
    the <subject> {that is|that gets|being} {passed|overtaken} by the <bare>
  $2; crosses ($3); $1: |
    the <nth> <subject> {that |whom |}the <bare> {passes|overtakes|goes past|rides by|walks past}
    the <nth> <subject> to be {passed|overtaken} by the <bare>
  $1; behind ($2): |
    the <subject> {that|whom} the <bare> {hides|blocks|covers|passes in front of|walks in front of}
  $1; in front of ($2): |
    the <subject> {that|whom} the <bare> {passes behind|hides behind|goes behind|disappears behind}
  $1; with ($2) at end: |
    the <subject> {that|whom} the <bare> {walks up to|runs to|approaches|joins|comes to}
  $1; with ($2); $3: |
    the <subject> {that|who} is {next to the|beside the|with the} <bare> <when>
    the <subject> {that|who} {is|stands} {by|at} the <bare>'s side <when>
  $1; joins ($2); $3: |
    the <subject> {that|who} {gets to|reaches|arrives at|makes it to} the <bare> <when>
  $1; $2; with (other): |
    {a|the} <animal> is [{playing|eating|swimming|resting|fighting}] with {another|another one|others|the other}
  $0; all: |
    {the |}<several> {are |}{[<behaviour:ing>]|[<pastime:ing>]|<gait:ing>}
    a {crowd|line|row|team|bunch|school|pack|family|fleet} of <several> {<gait:ing>|<placed>|<event:ing>}
    {the |}[thing: {ropes|lines|strings|wheels|skis|flags|leaves|balloons|cables}]{| <placed>}
  $2; $1; all: |
    the {<acting>|[{playing|grazing|dancing|squabbling|romping|feeding}]} <several>
  $2; $1; two: |
    the two {<acting>|[{playing|fighting|dancing|sparring|hugging}]} <several>
  person; all: |
    {everyone|everybody|all of them who are human|every human being|anyone}{| in the video| in sight}
  person; $1; all: |
    {everyone|everybody|anyone} {who <deed:singular>|<deed:ing>}
  any; $1; all: |
    {everything|anything|all objects|the things} {that <event:singular>|<event:ing>}
  animal; all: |
    {all the animals|the animals|every animal|the pets|all creatures}
  vehicle; all: |
    {all vehicles|the vehicles|the traffic|every vehicle}
  $1; two: |
    {both|the two|the pair of|both of the} <several>
  "person: couple; $1; two": |
    the couple {<deed:ing>|who <deed:plural>|<position>}
  $1; $3 & $2; $3: |
    the [animal: <beast>] and {the |}[animal: <beast>] {are |}[{fighting|playing|eating|sleeping|competing for food}]
  person; $1: |
    {who|who here} {is [<action:ing>]|[<action:singular>]|is [<pastime:ing>]}?
    {somebody|somebody who is} [<action:ing>]
  person; known: |
    who {is in charge|is working hardest|is most likely to win|could be the owner|is at risk|would need a helmet|is being paid to be here|has the right of way}?
    the one who {is probably the teacher|seems to be in control|would call for help|might be the parent|is responsible for this}
  any; known: |
    {what you would ride to work|what you sit on|something to drink from|something you can eat|what keeps you dry|a means of transport|what needs a licence to drive|the thing people play with}
    {the source of the noise|what would you use to call someone?|the cause of the accident|what you would pack for a trip|the most valuable thing here|what should be avoided?}
    {if it rained|if you were hungry|in an emergency|to get across the river|to stay safe}, what would you {use|need|take|pick}?
    which {object|item|tool|piece of equipment} {would you use|is needed|is best|helps} to {cut paper|steer|stay afloat|score|see in the dark|catch the wind}?
  animal; known: |
    {what a vet would treat|the farmer's helper|the king of the jungle|the likely prey|man's best friend|the ship of the desert|the natural enemy of mice|which animal would win a fight?}
far:
  farthest: |
    {in the background|in the distance|at the back|in the back|far in the background}
# Queries with a word that looks like a step and is none, or with a step that is easily missed.
tricky:
  $0: |
    {a|the} [animal: {baby|young|adult|mother|little} <beast>] {<beside>|<position>|[<behaviour:ing>]}
    the <animal> [{lying|sitting|resting} <place>] and {then |}[{being|getting} {bitten|pushed|licked|jumped on|attacked} by another{| <beast>}]
    a <subject> [{near|by|at|close to} the {rear|front|back|tail} {end|part} of a {<beast>|<craft>}]
    a <subject> is <position> <beside>{| and another <beast>| in the <area>}
    a <animal> is <relation:ing> in the {fish tank|pond|bird cage|dog park|<area>}
    a <subject> is [at the {bottom|top|foot|end|side|back|front|edge} of {the|a} {hill|stairs|cage|pool|ramp|tank|wheel|slide|tree|road}]{| <event:ing>}
    a <subject> [{sitting|standing|lying|waiting} {at|on|in} the {bottom|top|middle|back|front|corner} of the {<scenery>|<ground>}]{| <position>}
    {a |the |}<subject> [{standing|sitting|lying|eating}] <further-spot>
    the <subject> [in the {fourth|fifth|sixth} {place|position|spot}]{| of the line| in the herd}
    the <subject> [{fourth|fifth|sixth} from the {left|right}]
    a <vehicle> [{sliding|braking|racing|skidding|leaning|speeding} {at|in|on|through} {turns|a turn|the curves|a stop sign|the start line|the exit|a jump}]
    a <person> [{holding|carrying|lifting} a <item> in {his|her} {left|right} hand]{| <position>}
    a <person> [{sitting|standing|kneeling} <place>], {his|her} {left|right} {hand|arm|foot} {resting on|touching|holding|patting} {a|the} {<beast>|<item>}
    the <animal> [{lying|sprawled|sitting|curled up} <place>]{,| with} its {tail|ears|head|wings|legs} {swinging|twitching|moving from side to side|raised|turning|going up and down}
    the <animal> [{shifting|turning|directing|switching} its {attention|gaze|focus|head} to the {<item>|<beast>|<man>}]
    the {freshly|newly|recently|half|brightly} [vehicle: {washed|painted|launched|loaded|lit} <craft>]
    the [animal: <beast> {having|bearing|sporting|featuring} {curved horns|a thick mane|white whiskers|a deep colour|long claws}]
    [animal: {reddish|greyish|yellowish|blackish} <beast>] [<behaviour:ing>]
    a [animal: <beast>] with {<beast:many>|others|people|trees} {all around|around it|nearby|in the background|on both sides}
    the <subject> <position> {among|of|within} the {<man:many>|<beast:many>|<craft:many>|others|group}
    {a |}<person> [{bouncing|throwing|kicking|holding|pushing} a <item>] <position>
    {a |}<subject> [{bouncing|rolling|dropping|moving|turning|lifting|lowering} {a|the} <item>{| up and down| back and forth}]
    <person> [{climbing|rolling|diving|surfing|swinging|dancing|doing flips|exercising}{| <place>}]
    the <animal> [{playfully|eagerly|gently|angrily} {swatting|tugging|pawing|snapping|pecking} at the <item>{| with its paws| with its beak}]
    a <animal> is [{stretching|licking|lifting|scratching} {is|it|its} {back|front|left|right} {leg|paw|foot}] while [{sitting|siting|laying|standing} <place>]
    a <animal> is {<beside>|<relation:ing>} {with its owner|with a leash|for fun|in the <area>}
    the <subject> that <event:singular>{,| and| and then} <event:singular>
    the <person> [{leading|guiding|walking} the {way for guests|tour|class|dance|orchestra}]
    a <subject> is <beside> <position> [{eating|looking up|resting|facing away|playing}]
    the <person> who [{used|took|grabbed} a {towel|brush|stick|spoon} to {wipe|clean|feed|scratch} the <beast>'s {face|back|mouth|feet}]
    the <animal> <position> is [{engaged in|busy with|taking part in} {the fight|a game|the chase}]
    the <subject> that is {currently |now |}<event:ing> <far>
    {the one|the one|whoever} {who|that} <anything>[{climbs down|gets off|lets go|looks back}] and <event:singular>
  $1; $2; moves; $3: |
    {a |the |}<subject> {is |}[{walking|swimming|running|flying|driving}] <further-spot>
    a <subject> is [{walking|swimming|running|flying}] <position>{| of the {tank|road|field}| with others}
  $1; jumps; $2: |
    <subject> jumping {<further-spot>|<position>}
  $1; moves away; moves SIDE: |
    the <subject> {who|that} {goes|runs|drives|heads} {away from us|into the distance|away}{,| and| and off} {to|towards} the SIDE
  $1; moves closer; moves SIDE: |
    the <subject> {who|that} comes {toward the camera|closer|towards us}{,| and} {to|towards} the SIDE
  $1; enters OPPOSITE; moves SIDE: |
    the <subject> {who|that} {comes in|appears|enters|arrives} {at|from|on} the OPPOSITE and {goes|runs|heads|moves|crosses} {SIDE|to the SIDE}
  $1; moves SIDE: |
    a <subject> is {passing|going|moving} {to the SIDE|SIDE} {in the {left|right} lane|at the {top|bottom} of the {hill|pool}|with others behind|past the <scenery>}
  $1; of ($2): |
    a [thing: {|<colour> }{ring|watch|glove|bandage|tattoo|bracelet|<gear>}] {on|in|around|at} the {left|right} {hand|wrist|arm|foot|shoulder} of {a|the} <owner>
    a [thing: {|<colour> }<item>] {being thrown|flying|falling|taken|hanging} from the {left |right |}hand of {a|the} <person>
    a [thing: <colour> <gear>] {worn|held|carried|used} by a <person>
    a [thing: {|<colour> }{helmet|hat|cap|jacket|backpack|vest|scarf}] on {a|the} <owner>
    a [thing: {climbing|safety|tow|riding|leather} {rope|line|strap|harness|belt}] {attached|tied|clipped|connected} to {a|the} <bare>
  $1; of ($2; $3): |
    a [thing: {|<colour> }<gear>] {of|on|worn by|held by} {a|the} [person: <man>] {<spot>|[{riding|driving} a <craft>]|[<pastime:ing>]}
  $2; of ($1); $3: |
    {a|the} [person: <man>]{'s| s|'s} [thing: {hand|hands|arm|foot|finger}] [{rubbing|stroking|holding|feeding|touching} a {<beast>|<item>}]
    the [animal: <beast>]'s [thing: <beast-part>] [{touching|brushing|hitting|resting on} the {<item>|<scenery>}]
    the [animal: <beast>]'s [thing: {eyes|ears|nose|head}] {are|is} [{fixed on|pointed at|following|turned to} the {moving |rolling |}<item>]
  $1; $2; still: |
    the <animal> is [{lying|sprawled|resting|sitting} <place>], {its tail flicking|its head turning|looking about}, {without going anywhere|and never changes place|without shifting its position}
  $1; still; $2: |
    {with no sign of moving|without any motion|never leaving its spot}, the <animal> [<behaviour:singular>]
  $1; $2; with ($3): |
    {a |}<person> {is |}[{standing|sitting|dancing|posing}] {with|next to|beside} a <bare>
  $1; $2; on ($3): |
    {a |}<animal> {is |}[{flying|hovering|swimming|climbing}] {above|over|on top of} {a|the} {<person>|<animal>}
  $0; two: |
    the two <several> [{fiercely|playfully|wildly|happily} {fighting it out|romping about|going at each other|tumbling around|messing about}]
  $1; $2; lowers: |
    {a |the |}<person> {is |}[{bending|stooping|leaning down|bending over} to {lift|take|reach|fetch} {something|a <item>}{| from the <ground>}]
  $1; $2; rises: |
    {a |the |}<person> {is |}[{standing|getting} up {from|off|out of} {the|a|his} {stool|sofa|seat|bed|floor|armchair}]
  $1; $2; first: |
    {of|among} the two <bare:many>, the one that <timed:singular> {earlier|sooner|first}
  $1; not crosses ($2): |
    the <subject> {that|who} {never goes|does not get|never switches|doesn't cross over|never passes} to the {other|far|opposite} side of the <bare>
    the <subject> {that|who} never {crosses|passes|overtakes|goes past} the <bare>
  $1; not $2: |
    the <subject> {that|who} never {<relation:singular>|<event:singular>}
  $1; not does $2: |
    the {only |}<animal> that {did not|does not|didn't} [words: {lower|raise|turn|lift} its {head|tail|trunk}{| to drink| to look}]
  $1; still: |
    the <subject> {that|who} {waits|waits for its go|bides its time|awaits its chance|stays back|just watches} {while|as|until} {the other|the other one|another|its mate} {jumps|runs|takes a turn|leaps|goes}
    {parked|stationary|static} <vehicle> {that does not move|without moving|staying in one place}
  $0; moves: |
    the <subject> {who|that} [{travels|goes|rides|rolls|comes|moves|heads} {down|up} the {street|road|lane|avenue|corridor|track|river|aisle}]
    the <subject> [{cycling|going|running|driving|swimming} {round|around|round and round} in a {circle|ring|circular route|big loop}]
    a <animal> is [{swimming|flying|walking} in the {middle|centre} of the {tank|pool|sky|field}]
  $0; moves; all: |
    {the|a group of|five|six|nine} <several> [{travelling|gliding|going|walking} {down the street|through the water|up the road|along the shore}]
  $1; $2; moves SIDE: |
    a <animal> [{flying|swimming|walking|running} {among|with|between} {other <beast:many>|the others}] {to|towards} the SIDE
  $1; SIDEmost; second: |
    {the |}{second|2nd} <subject> from the SIDE{| of the {view|screen|row}}
    {a|the} <subject> {second|2nd} from the SIDE
  $1; with ($3; $2): |
    the [person: {owner|handler|keeper|trainer|guide}] of the {<ranking>|<acting>|<end>} <animal>
  $1; with ($2; $3): |
    the [person: {owner|handler|keeper|trainer|guide}] of the <animal> <spot>
  $1; under ($2): |
    a [thing: {skate board|surf board|snowboard|sledge}] {carrying|with|under} a <person>
  $1; turns; $2: |
    the <subject> that {turns|turned|spun|spins} {around|round} <when>

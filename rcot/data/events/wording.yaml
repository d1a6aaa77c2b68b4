# How people say each step of a plan. {a|b} is either; a phrase starts with a verb in its base
# form, and * marks any further verb. X stands for another object.
# Of every nine phrases of a step, the eighth is kept for GRPO and the ninth for the test.
events:
  moves:
    - "{move|walk|run|drive|ride|swim|fly|travel|roll|crawl}{| around| along| about| by| past}"
    - "be {in motion|on the move|under way|not still}"
    - "{keep|keep on|continue} {moving|walking|going|running|driving}"
    - "{walk|run|drive|ride|race|go|move|roll|speed} {across|along|down|through|around|up} the {road|street|field|room|yard|grass|square|scene|picture|track|path|lawn|water}"
    - "{wander|stroll|trot|gallop|jog|march|glide|cruise|skate|dash|hurry|drift|slide}{| about| around| along}"
    - "{cross|traverse} the {road|street|field|room|yard|frame|bridge|court}"
    - "{change position|change places|go somewhere else|make {its|their|his|her} way along}"
    - "{roam|amble|scurry|stride}{| about| around}"
    - "{saunter|scamper|prowl|cycle}{| along| around}"
    - "{move|walk|run|go|drive|swim} {forward|forwards|ahead|straight on|onward}"
  moves SIDE:
    - "{move|walk|run|go|drive|head|swim|fly|ride|travel|roll} {SIDE|to the SIDE|to the SIDE|towards the SIDE|toward the SIDE side|SIDEward|SIDEwards}"
    - "{move|walk|run|go|cross|drive|pass|swim|fly} from {OPPOSITE to SIDE|the OPPOSITE to the SIDE|the OPPOSITE side to the SIDE}"
    - "{cross|cut across|walk across|run across|drive through} {the picture|the frame|the road|the scene|the field} {to the SIDE|heading SIDE|going SIDE|from the OPPOSITE}"
    - "{wander|trot|dash|drift|slide|shift|step|hurry|race|crawl|veer|turn} {off |over |away |}to the SIDE"
    - "{make {its|his|her|their} way|set off|go off|take off} {to the SIDE|SIDEward|towards the SIDE edge}"
    - "be {headed|bound|on the way} {SIDE|to the SIDE}"
    - "end up {further|farther|more} to the SIDE than {it|he|she} {began|started}"
    - "{proceed|advance|scurry} in {a SIDEward direction|the direction of the SIDE edge}"
    - "{amble|sprint|glide|bear} {SIDE|over to the SIDE-hand side}"
  moves up:
    - "{move|go|fly|float|climb|swim|drift} {up|upward|upwards|higher|to the top}"
    - "{climb|go up|walk up|run up} the {stairs|ladder|wall|tree|slope}"
    - "{ascend|be lifted|be raised|be picked up|lift off}"
  moves down:
    - "{move|go|fly|float|climb|swim|slide} {down|downward|downwards|lower|to the bottom}"
    - "{go down|walk down|come down} the {stairs|ladder|steps}"
    - "{descend|sink|be lowered|be put down|come in to land}"
  moves closer:
    - "{come|walk|run|move|drive|ride|swim|fly|head} {toward|towards|closer to|nearer to|up to|straight at} {the camera|us|the viewer|the lens|me}"
    - "{approach|near} {the camera|us|the viewer}"
    - "{come|get|move|draw} {closer|nearer|near|close}"
    - "{come|move|walk|run|drive} {this way|our way|into the foreground|to the front|out of the distance|from the back to the front}"
    - "{grow|get|become|loom} {bigger|larger}{| in the picture| over time}"
    - "{approach|come in from far away|arrive from the distance}"
    - "{come|walk|run|step} {very close to|all the way to|close up to} the camera"
    - "{close in on|bear down on|charge at} {the camera|us}"
    - "{advance on|make for|rush at} {the camera|the person filming}"
  moves away:
    - "{walk|run|move|drive|ride|swim|fly|head|go} {away from|further from|farther away from} {the camera|us|the viewer|me}"
    - "{walk|run|move|drive|ride|swim|fly|go} {away|further away|farther off}"
    - "{walk|run|drive|ride|head|go|disappear|fade|vanish} {into the distance|away into the distance|into the background|toward the back|towards the horizon|to the far end}"
    - "{get|grow|become} {smaller|more distant|farther away|further from the camera}"
    - "{recede|retreat|back away from the camera}"
    - "{leave us behind|put distance between {itself|himself|herself} and the camera}"
    - "{speed|hurry|wander|pull|roll} {away|off down the road|off toward the back}"
    - "{shrink|dwindle} {in the picture|into the distance}"
    - "{withdraw|draw back|distance itself} from {the camera|the viewer}"
  still:
    - "{stay|stand|remain|keep|sit|lie|hold} {still|motionless|in place|put|in one place|in one spot|where {it is|he is|she is}}"
    - "be {still|stationary|parked|motionless|at rest|standing still|not moving|idle|asleep}"
    - "{hardly|barely|scarcely} *move{| at all}"
    - "{stay|remain|stand|wait|graze|rest} {in|at} {the same|roughly the same|one|its} {position|location|place}"
    - "{just |only |}*{stand|sit|wait} {there|around|and *watch|by}"
    - "{go nowhere|keep {its|his|her} position|hold {its|his|her} ground}"
    - "{wait|rest|pose|sleep} without {moving|walking|going anywhere}"
    - "{be rooted to the spot|stay frozen|be fixed in place}"
    - "{linger|loiter|idle} {in one area|on the spot}"
  enters:
    - "{enter|appear|arrive|come in|show up|turn up}"
    - "{enter|come into|walk into|run into|drive into|move into|step into|fly into} {the frame|the picture|the scene|view|the shot|sight}"
    - "{appear|arrive|show up|come in} {later|partway through|halfway through|midway|after a while}"
    - "{be not there|be missing|be out of view} at {first|the start|the beginning}"
    - "{come|walk|run} in from {outside|off screen|the side}"
    - "{become visible|come on screen|join the scene}"
    - "{pop up|emerge|make an entrance}"
    - "{wander|burst|slip} into {the image|the video}"
    - "{come on the scene|make {its|his|her} appearance}"
  enters EDGE:
    - "{enter|appear|arrive|come in|walk in|run in|drive in|come|show up|fly in} {from|on|at} the EDGE{| side| edge| of the frame}"
    - "{enter|come into|walk into|drive into|move into|step into} {the frame|the picture|the scene|view|the shot} {from|on|at} the EDGE{| side}"
    - "{emerge|pop up|slide in|ride in|wander in} {from|at} the EDGE{| border| edge}"
  exits:
    - "{leave|exit|disappear|vanish|go out|walk off|depart}"
    - "{leave|exit|go out of|walk out of|run out of|drive out of|move out of|disappear from|fly out of} {the frame|the picture|the scene|view|the shot|sight}"
    - "be {gone|no longer visible|out of view|missing} {by|at} the end"
    - "{go|walk|run|move} {off screen|off camera|out of frame}"
    - "{leave|go|disappear} {early|before the end|partway through}"
    - "{drop out of|slip out of|pass out of} {sight|view}"
    - "{make an exit|get out of the picture}"
    - "{quit|abandon} the {scene|image}"
    - "{wander|head} out of {the image|the video}"
  exits EDGE:
    - "{leave|exit|disappear|go out|walk out|run out|drive out|vanish} {on|at|by|through|via} the EDGE{| side| edge| of the frame}"
    - "{leave|exit|go out of|walk out of|run out of|drive out of|move out of|disappear from} {the frame|the picture|the scene|view|the shot} {on|to|at|by} the EDGE{| side}"
    - "{go|walk|slip|run} {off screen|out of sight|off camera} {to|on|at} the EDGE"
  jumps:
    - "{jump|leap|hop|bounce|spring}{| up| into the air| high}"
    - "{make|do|take|perform} a {jump|leap|hop|flip|somersault}"
    - "{jump|leap|hop|vault} {over|across|onto} {a|the} {fence|hurdle|puddle|bar|obstacle|log|gap|box}"
    - "{leave the ground|get off the ground|go airborne|be in mid-air|take off|get some air}"
    - "{jump|leap|spring} {for|after|to catch|at} {a|the} {ball|toy|frisbee|treat}"
    - "{launch|throw|fling} {itself|himself|herself} {into the air|upward}"
    - "{jump|bounce|hop} {up and down|on the spot|around}"
    - "{pounce|bound|vault}"
    - "{take to the air|lift all feet off the ground|skip into the air}"
  jumps SIDE:
    - "{jump|leap|hop|spring|bounce|pounce|dive} {SIDE|to the SIDE|towards the SIDE|SIDEward|off to the SIDE|from OPPOSITE to SIDE}"
  falls:
    - "{fall|fall down|fall over|trip|tumble|collapse|crash|tip over|topple}"
    - "{fall|drop|tumble|crash} {to|on|onto} the {ground|floor|grass|snow}"
    - "{lose {its|his|her} balance|take a fall|wipe out|hit the ground}"
    - "{be|get} {knocked over|knocked down|dropped|tackled}"
    - "{slip|trip|stumble} and *{fall|go down}"
    - "fall {off|from} the {table|bike|horse|board|shelf|wall}"
    - "{go down|overturn|flip over|roll over}"
    - "{keel over|take a tumble|faint}"
    - "{come a cropper|take a spill|end up flat on the ground}"
  lowers:
    - "{sit|lie|kneel|crouch|bend|squat|duck|lay|get} down"
    - "{crouch|kneel|squat|stoop|duck|bow|bend over}"
    - "{bend|crouch|kneel|stoop|reach} down to {tie a shoe|pick something up|look|pet it|tie {his|her} laces}"
    - "{lie|sit|settle|stretch out|flop} down {on the ground|on the floor|on the grass|to rest|on its side}"
    - "{get|drop|go down} {on|onto|to} {one knee|its knees|all fours|its belly}"
    - "{take a seat|lower {itself|himself|herself}}"
    - "{lean|bend} {down|to the ground|low}"
    - "{hunker down|curl up on the floor}"
    - "{sink to the floor|double over|plop down}"
  rises:
    - "{stand|get|sit|straighten|rear} up"
    - "{rise|get to {its|his|her} feet|stand up again|get back up}"
    - "{get|stand|rise} up from {the ground|the floor|a chair|the bench|a crouch}"
  turns:
    - "{turn|spin|swing|wheel|twirl|whirl} {around|round|about}"
    - "{turn|rotate|spin|pivot}{| on the spot| in place| in a circle}"
    - "turn {to face|toward|towards|to look at|away from|{its|his|her} back to} {us|the camera|the viewer}"
    - "turn {sideways|{its|his|her} body|side-on|to face the other way}"
    - "{do|make} a {turn|spin|pirouette|half turn}"
  returns:
    - "{come|go|turn|run|walk|head|double|swim} back"
    - "{go|walk|run|move|drive|wander} {away|off|out|one way|to the left|to the right} {and|and then|but then} *{return|turn back|come back again|go back|head back}"
    - "{change|reverse|switch} {direction|course}"
    - "{go|walk|run|move|pace|swing} {back and forth|to and fro|there and back|left and then right|right and then left}"
    - "{return|get back} to {where {it|he|she} {started|began}|the starting point}"
    - "{make|do} a U-turn"
    - "turn {around|round} and *{go|walk|run} {back|the other way}"
    - "{retrace {its|his|her} steps|backtrack}"
    - "{make a round trip|loop back|circle back}"
  stops:
    - "{stop|halt|pause|brake|pull up|pull over|park}"
    - "come to a {stop|halt|standstill|rest}"
    - "{stop|quit|cease} {moving|walking|running|driving}"
    - "{walk|run|move|drive|roll} {and then|for a while and then|at first and then} *{stop|stand still|wait}"
    - "slow down{| and *stop| to a stop}"
  starts:
    - "{start|begin} {moving|to move|walking|to walk|running|to run|driving}"
    - "{set off|pull away|pull out|get going|start off|speed up|accelerate}"
    - "{wait|stand still|be still} {at first |}and then *{move|walk off|go|run|drive off}"
relations:
  crosses:
    - "{pass|cross|overtake|go past|walk past|run past|drive past|move past|ride by|pass by|swim past} X"
    - "{go|get|move|switch|run|walk|cross over} to the {other|opposite|far} side of X"
    - "{cross paths|swap places|change sides|trade places} with X"
    - "{go|move|run|walk|pass} from {one side|the left|the right} of X to the {other|opposite side}"
    - "{get|speed|squeeze|slip|race|cycle} {past|by|around} X"
    - "{cross|cut across} the path of X"
    - "catch up with X and *pass"
    - "{whizz|brush|breeze} {past|by} X"
    - "{outrun|leapfrog|skirt} X"
  in front of:
    - "{pass|walk|run|cross|move|go|drive|swim|step|cut} in front of X"
    - "{be|stand|sit} in front of X"
    - "{hide|block|cover|obscure|occlude} X{| for a moment| from view| briefly}"
    - "{block|get in the way of} {the|our} view of X"
    - "{come|pass|walk} between {the camera|us} and X"
    - "{pass|go by} on the near side of X"
    - "be {nearer|closer} to the camera than X"
    - "{screen|eclipse|mask} X"
    - "{conceal|blot out} X"
  behind:
    - "{pass|walk|run|cross|move|go|drive|swim|slip} behind X"
    - "{be|stand|sit|hide} behind X"
    - "{be|get} {hidden|blocked|covered|obscured|occluded|partly hidden} by X"
    - "{vanish|go out of sight|be lost from view|be hidden|drop out of view} behind X"
    - "{come out|emerge|reappear} from behind X"
    - "{pass|go by} on the far side of X"
    - "be {further|farther} from the camera than X"
    - "{be|get} {screened|eclipsed} by X"
    - "{be|get} concealed {by|behind} X"
  joins:
    - "{join|approach|meet|reach|come to|go to|get to} X"
    - "{walk|run|come|go|move|swim|drive|head} {up to|over to|toward|towards|closer to|back to} X"
    - "{catch up with|meet up with|close in on|get close to|arrive at|draw near to} X"
    - "{end up|arrive|finish} {next to|beside|with} X"
    - "{bump into|run into|hit|collide with|crash into|touch} X"
    - "{go|come|run} to {greet|meet|see} X"
    - "{rejoin|return to|make for} X"
    - "{sidle up to|home in on|link up with} X"
    - "{seek out|gravitate toward|team up with} X"
  leaves:
    - "{leave|abandon|quit} X{| behind}"
    - "{walk|run|move|go|swim|drive|wander|back|pull|get|break} away from X"
    - "{split off|separate|part|depart|escape|flee|stray} from X"
    - "{part ways|part company|split up} with X"
    - "start {next to|beside|with} X {and|but} then *{go off|walk away|leave}"
    - "{get|move} {further|farther} from X"
    - "leave the side of X"
    - "{peel off|drift apart|detach} from X"
    - "{desert|ditch|walk out on} X"
  with:
    - "{be|stand|sit|stay|remain|keep|wait|lie} {with|next to|beside|near|close to|by|together with} X"
    - "{walk|run|move|ride|travel|swim|drive} {with|next to|beside|along with|side by side with|together with|abreast of} X"
    - "{accompany|escort|stick with|stick close to|keep pace with} X"
    - "{hold|carry|walk|feed|pet|hug|talk to|play with|dance with|hold hands with} X"
    - "{be|stay|keep|stand} {at the side of|by the side of|in the company of} X"
    - "{be|get} {held|carried|walked|fed|petted} by X"
    - "never *{leave|stray from} X"
    - "{hang around|hang out with|flank} X"
    - "{cling to|huddle with|tag along with} X"
  follows:
    - "{follow|chase|pursue|trail|tail} X"
    - "{go|walk|chase|swim|race|drive|hurry|come} after X"
    - "{follow|trail|come along|keep|trot along|lag} {behind|close behind|just behind} X"
    - "{push|shove|wheel} X{| along| forward| from behind}"
    - "{be|get} {pulled|towed|led|dragged} {by|along by} X"
    - "try to {catch|keep up with} X"
    - "bring up the rear behind X"
    - "{shadow|stalk|hunt} X"
    - "{be on the heels of|go in pursuit of|track} X"
  leads:
    - "{lead|pull|tow|drag|guide} X{| along}"
    - "{be|walk|run|ride|drive|go|stay|swim|keep} ahead of X"
    - "{be|get} {followed|chased|pursued|trailed} by X"
    - "{be|get} {pushed|shoved|wheeled} {by|forward by} X"
    - "{lead the way for|go before|set the pace for} X"
    - "have X {following|chasing|on {its|his|her} tail}"
    - "be in the lead over X"
    - "{precede|haul} X"
    - "{be|get} {hunted|shadowed|tailed} by X"
  opposes:
    - "{go|walk|move|run|drive|swim|head} {the other way from|in the opposite direction to|the opposite way to|against|counter to} X"
    - "{go|walk|move|head} in a different direction {from|than} X"
  "on":
    - "{ride|drive|steer|pilot|operate} X"
    - "{be|sit|stand|ride|lie|perch|be seated} {on|on top of|in|inside} X"
    - "be {above|over|aboard} X"
  under:
    - "{be|get} {ridden|driven|steered} by X"
    - "{be|lie|sit|stand} {under|below|beneath|underneath} X"
  left of:
    - "{be|stand|sit|stay|walk} {to|on} the left {of|side of} X"
  right of:
    - "{be|stand|sit|stay|walk} {to|on} the right {of|side of} X"
# Phrases that name no other object, and mean the others.
mutual:
  crosses: ["{pass|cross|overtake|walk past|go by} {each other|one another}", "{swap|change|trade} {places|sides}", "cross paths"]
  with: ["{stay|walk|stand|move|be|keep|run|stick} {together|side by side|next to each other|close together|as a pair|in a group}"]
  joins: ["{meet|come together|meet up|gather|join in|catch up|join up}", "{approach|walk toward|run into} {each other|one another}"]
  leaves: ["{split up|separate|part ways|go off alone|break away|wander off alone}"]
  follows: ["{follow|follow behind|bring up the rear|trail behind|lag behind|give chase|do the pushing|do the chasing}", "be {at the back of the line|in last place|in pursuit}"]
  leads: ["{lead|lead the way|be in the lead|be ahead|be out in front|win the race|be chased|be followed|be pushed}"]
  behind: ["{be|get} {hidden|occluded|blocked from view|covered up}{| for a moment| briefly}"]
  opposes: ["{go|walk|move|drive|swim|head} {the other way|the opposite way|the wrong way|in the opposite direction|against the traffic|against the crowd|against the current}"]
# `before` goes before the noun, and `after` is a verb phrase.
ranks:
  fastest:
    before: [fastest, faster, quickest, speediest, fast-moving]
    after: ["{move|run|walk|go|drive|swim|ride} {fastest|the fastest|faster|faster than the {other|others|rest}|most quickly|quickly|fast|at the highest speed}", "be {the fastest|quicker|in a hurry|the quickest}"]
  slowest:
    before: [slowest, slower, slow-moving]
    after: ["{move|run|walk|go|drive|swim} {slowest|the slowest|slower|more slowly|slowly|the least|less than the {other|others}}", "{be the slowest|take {its|his|her} time|be the least active}"]
  busiest:
    before: [most active, liveliest, most restless]
    after: ["{move|walk|run|travel|wander|move around} {the most|most|more than the {other|others}|the farthest|furthest|the longest way}", "{cover|travel|go} {the longest|the greatest|the most|a longer} distance", "{take|have} the longest {path|route}"]
  largest:
    before: [largest, biggest, larger, bigger, tallest, taller]
    after: ["be {the largest|the biggest|bigger than the {other|others}|the tallest}", "take up the most {space|room}"]
  smallest:
    before: [smallest, smaller, tiniest, shortest, littlest]
    after: ["be {the smallest|smaller than the {other|others}|the shortest}"]
  nearest:
    before: [nearest, closest, nearer, foreground, front]
    after: ["{be|stand|sit} {closest to|nearest to|nearest|closer to|close to} {the camera|us|the viewer}", "{be|stand} {in the foreground|in front|at the front|up front}"]
  farthest:
    before: [farthest, furthest, most distant, distant, far, background]
    after: ["{be|stand|sit} {farthest|furthest|further|far} {from the camera|from us|away|back}", "{be|stand} {in the background|at the back|in the distance|in the back}"]
  leftmost:
    before: [leftmost, left, left-hand]
    after: ["{be|stand|sit} {on the left|at the left|on the left side|on the far left|furthest to the left|at the left of the picture}"]
  rightmost:
    before: [rightmost, right, right-hand]
    after: ["{be|stand|sit} {on the right|at the right|on the right side|on the far right|furthest to the right|at the right of the picture}"]
  highest:
    before: [highest, topmost, upper, top]
    after: ["be {at the top|highest|highest up|at the top of the frame}"]
  lowest:
    before: [lowest, bottom, lower]
    after: ["be {at the bottom|lowest|at the bottom of the frame}"]
  central:
    before: [middle, central, main]
    after: ["{be|stand|stay} {in the middle|in the centre|in the center|at the center of the frame|between the others}", "be {followed|tracked|filmed|kept in view} by the camera"]
orders:
  first: [first, first, earliest, earlier, sooner, before the other, before the others, before anyone else, ahead of the rest, first of all, before the other one does]
  last: [last, last, latest, later, after the other, after the others, after everyone else, last of all, only after the other one has]
  second: [second]
  third: [third]
adjectives:
  moves: [moving, walking, running, swimming, flying, speeding, rolling]
  still: [parked, stationary, motionless, still, resting, sleeping, idle]
  jumps: [jumping, leaping, bouncing]
  falls: [falling, tumbling]
  moves closer: [approaching, oncoming]
  moves away: [receding, retreating]
  lowers: [crouching, kneeling]
# What boxes cannot tell.
actions: >-
  wave, wave at the camera, clap, eat, eat grass, drink water, drink from a cup, talk on the phone,
  read a book, smile, laugh, point at something, dance, play the guitar, kick the ball,
  throw a frisbee, open the door, take a photo, wag its tail, shake its head, scratch itself,
  sniff the ground, look at the camera, look up, look around, raise a hand, flap its wings,
  take off a hat, put on a coat, juggle, sing, cook, write, dig a hole, do a trick, do a handstand,
  give directions, do the talking, do the driving, do the rowing, yawn, stretch, lick its paw,
  chew on a stick, flash its lights, splash, blow smoke, swing a racket, serve, score, cheer,
  lift weights, pour a drink, sweep the floor, paint, type, nod, hand something over, drop a glove,
  pick up a box, check the time, be seated, sit, stand, remain standing, keep sitting, stand upright,
  walk backwards, go backward, reverse, drive in reverse, limp, face left, face right, face away,
  go through the gate, cross the finish line, reach the corner, go over the bridge, get to the door,
  go under the arch, go into the tunnel, climb onto the step, go round the bend, hit the bump,
  come out of the house, go into the store, step off the curb, get in the water, board the train
# What a thing is known for.
facts: >-
  purr, bark, meow, give milk, lay eggs, have a hump, have a trunk, live in the desert,
  have two wheels, have four wheels, need fuel, run on rails, carry passengers, can fly, can float,
  keep the rain off, tell the time, be used for cutting, be used to drink from, be good to eat,
  be kept as a pet, be known as a loyal friend, be powered by pedals, give wool, need charging,
  be worn on the head, be meant for sitting, have an engine, catch mice, make music, hold water,
  would get you there fastest, can store things, grow on trees, be made for racing, give light
riddles: >-
  what you would ride to work, what you sit on, something to drink from, something you can eat,
  what keeps you dry, the thing you would take on a walk, what a vet would treat, a means of transport,
  what needs a licence to drive, the thing people play with, what is being ridden, what is being thrown,
  the source of the noise, what would you use to call someone, what makes the smoke, the farmer's helper,
  the king of the jungle, something that needs feeding, what you would pack for a trip, the likely prey
# Words that pick nothing out.
asides: >-
  in the garden, on the road, in the park, on the grass, in the video, in this clip, at some point,
  in the street, on the beach, in the snow, in the woods, in the water, in a field, on the track,
  for a while, throughout, the entire time, all along, from start to finish, during the clip, slightly,
  a little, suddenly, at one point, outside the building, near the wall, by the trees, in an enclosure,
  while the others watch, while the other one waits, as the camera pans, while the rest carry on,
  on a sunny day, in the yard, on the pavement, past the shops, in the pen, indoors
# Only GRPO has these: a way of moving, and where.
captions:
  verbs: walk, walk, walk, run, run, run, drive, ride, swim, fly, move, race, trot, skate, roll, jog
  places: >-
    meadow, forest, city, lake, river, desert, snow, mud, sand, sun, dark, kitchen, hall, gym, arena,
    market, square, lot, pool, sky, fog, paddock, corridor, valley, lawn, surf, bush, shade
nouns:
  person: >-
    person/people, person/people, person/people, man/men, man/men, man/men, woman/women, woman/women,
    boy, girl, child/children, kid, guy, lady/ladies, player, runner, cyclist, rider, skier, dancer,
    pedestrian, shopper, worker, driver, surfer, skater, athlete, teenager, toddler, student, tourist,
    police officer, waiter, goalkeeper, referee, passenger, customer, onlooker, trainer, owner, friend,
    competitor, jogger, swimmer, climber, singer, farmer, soldier, chef, nurse, passer-by/passers-by,
    partner, opponent, fan, performer, biker, gentleman/gentlemen, adult, baby/babies, fighter, coach/coaches
  animal: >-
    dog, dog, cat, horse, cow, sheep/sheep, bird, duck, goat, bear, elephant, zebra, giraffe, monkey,
    rabbit, puppy/puppies, kitten, calf/calves, lamb, foal, chicken, hen, goose/geese, swan, fish/fish,
    goldfish/goldfish, deer/deer, lion, tiger, panda, fox/foxes, wolf/wolves, turtle, lizard, penguin,
    pigeon, parrot, squirrel, mouse/mice, donkey, pony/ponies, bull, rhino, flamingo, seal, dolphin,
    cub, hog, llama, kangaroo, duckling, terrier, mare, ewe, otter, gull, hamster, frog, shark, ape
  vehicle: >-
    car, car, car, truck, bus/buses, van, bike, bicycle, motorbike, motorcycle, boat, train, tram, plane,
    airplane, taxi, lorry/lorries, tractor, jeep, SUV, sedan, moped, kayak, canoe, yacht, helicopter,
    wagon, go-kart, trailer, ambulance, pickup, race car, mountain bike, sports car, ship, buggy/buggies
  thing: >-
    ball, ball, box/boxes, bag, bottle, cup, kite, balloon, frisbee, skateboard, surfboard, chair, toy,
    umbrella, suitcase, backpack, phone, book, hat, drone, robot, stick, rope, flag, barrel, bucket,
    plate, apple, orange, racket, stroller, table, bench/benches, parachute, paraglider, tyre, block,
    can, laptop, guitar, sign, door, rock, coin, basket, football, snowboard, lamp, sofa
general:
  animal: animal, creature, pet, mammal
  vehicle: vehicle
  any: thing, object, item, one
colours: >-
  black, white, red, blue, green, yellow, grey, gray, brown, orange, pink, purple, silver, dark, pale,
  beige, golden, tan, dark blue, light grey, bright red, red and white, brown and white, striped, spotted
qualities:
  person: young, old, tall, little, bald, blond, bearded, elderly, slim, barefoot, long-haired, masked
  animal: big, small, little, fluffy, young, baby, adult, large, shaggy, fat, skinny, speckled, wet
  vehicle: big, small, old, new, shiny, dirty, vintage, long, electric, rusty, bmx, rally, delivery
  thing: big, small, round, wooden, plastic, metal, empty, shiny, old, tiny, paper
clothes: >-
  shirt, t-shirt, jacket, coat, dress, hat, cap, top, hoodie, sweater, vest, scarf, uniform, skirt,
  jersey, helmet, backpack, apron, suit, handbag
markings: >-
  spots, patches, stripes, ears, paws, markings, a collar, a tail, a face, a roof, wheels, a stripe, fur,
  a logo, legs, a head, a mane

# The words that fill the slots of wording.yaml and sentences.yaml.
man: >-
  person, person, person, person, person, person, person, person, man, man, man, man, man, man, man,
  man, man, man, woman, woman, woman, woman, woman, boy, boy, boy, girl, girl, girl, child, kid,
  guy, guy, lady, baby, baby, player, runner, cyclist, rider, skier, dancer, pedestrian, shopper,
  worker, driver, surfer, skater, athlete, teenager, toddler, student, tourist, police officer,
  waiter, goalkeeper, referee, passenger, customer, onlooker, trainer, owner, friend, competitor,
  jogger, swimmer, climber, singer, farmer, soldier, chef, nurse, partner, opponent, fan, performer,
  biker, gentleman, adult, fighter, coach, motorcyclist, jockey, skateboarder, snowboarder, gymnast,
  boxer, wrestler, archer, golfer, diver, skydiver, pilot, guard, zookeeper, vet, fisherman, cowboy,
  clown, drummer, guitarist, speaker, teacher, doctor, bride, mother, father, grandma, infant,
  individual, human, male, female, youngster, spectator, bystander, commuter, hiker, rower, paddler,
  batter, pitcher, striker, defender, racer, teammate, cameraman, photographer, vendor, mechanic,
  firefighter, horse rider, tennis player, bus driver, dog walker, kite surfer, parachutist,
  breakdancer, lecturer, judoka, herder, attendant, monk, schoolgirl, dude
beast: >-
  dog, dog, dog, dog, dog, cat, cat, cat, cat, horse, horse, cow, cow, sheep, bird, bird, bird,
  duck, goat, bear, elephant, zebra, giraffe, monkey, rabbit, puppy, kitten, calf, lamb, foal,
  chicken, hen, goose, swan, fish, fish, goldfish, deer, lion, tiger, panda, fox, wolf, turtle,
  lizard, penguin, pigeon, parrot, squirrel, mouse, donkey, pony, bull, rhino, flamingo, seal,
  dolphin, cub, hog, pig, llama, kangaroo, duckling, terrier, mare, ewe, otter, gull, hamster, frog,
  shark, ape, gorilla, chimp, leopard, cheetah, whale, snake, crocodile, owl, eagle, hedgehog,
  raccoon, snail, spider, butterfly, bee, ant, crab, octopus, jellyfish, stingray, koi, toad, gecko,
  tortoise, yak, buffalo, antelope, moose, hippo, koala, sloth, lemur, meerkat, ostrich, peacock,
  crow, sparrow, heron, pelican, rooster, chick, turkey, bunny, kitty, pup, hound, labrador, husky,
  bulldog, beagle, collie, tabby, stallion, ox, boar, alpaca, dromedary, feline, canine, reptile,
  primate, rodent, insect, predator, polar bear, sea lion, guinea pig, sea turtle, clown fish,
  earless seal, toucan, budgie, ferret, mule, caterpillar
craft: >-
  car, car, car, car, car, car, truck, truck, bus, bus, van, bike, bike, bicycle, motorbike,
  motorcycle, boat, boat, train, tram, plane, airplane, aeroplane, taxi, lorry, tractor, jeep, SUV,
  sedan, moped, scooter, kayak, canoe, yacht, helicopter, wagon, go-kart, kart, cart, trailer,
  ambulance, pickup, race car, mountain bike, sports car, ship, buggy, sailboat, ferry, jet,
  aircraft, glider, raft, speedboat, jet ski, quad bike, dirt bike, tricycle, forklift, excavator,
  bulldozer, tank, carriage, rickshaw, minivan, hatchback, limousine, fire engine, police car,
  locomotive, snowmobile, automobile, vessel, barge, golf cart, tuk-tuk, camper, coupe, trolley,
  sled, wheelchair
item: >-
  ball, ball, ball, ball, box, bag, bottle, cup, kite, balloon, frisbee, skateboard, surfboard, toy,
  umbrella, suitcase, phone, book, drone, robot, stick, rope, flag, barrel, bucket, plate, apple,
  orange, racket, stroller, parachute, paraglider, tyre, block, can, laptop, guitar, sign, rock,
  coin, basket, football, basketball, snowboard, lamp, gun, rifle, knife, sword, bat, paddle, oar,
  hoop, cone, mug, bowl, spoon, pan, kettle, cake, banana, carrot, leaf, flower, plant, pillow,
  blanket, towel, doll, teddy bear, microphone, camera, remote, pen, brush, hammer, ladder, broom,
  hose, chain, wire, net, puck, dart, arrow, dice, marble, candle, clock, mirror, vase, toilet,
  sink, tissue, parcel, tennis ball, toy car, paper plane, water bottle, traffic light, trash can,
  ski pole, fishing rod, dog toy, violin, drum, screen, tent, cloth, cable, sail, board
gear: >-
  helmet, helmet, hat, hat, cap, backpack, bag, handbag, jacket, shirt, coat, scarf, tie, belt,
  watch, necklace, bracelet, glove, shoe, boot, mask, vest, skirt, dress, phone, racket, bat, stick,
  rope, gun, knife, umbrella, microphone, camera, bottle, cup, paddle, guitar, skateboard,
  surfboard, ball, leash, harness, flag, book, cane, suitcase, sword, headband, apron, parachute
limb: >-
  hand, hand, hand, arm, head, face, leg, foot, hair, left hand, right hand, left arm, right leg,
  right foot, beard, finger, shoulder, knee, shadow
beast-part: >-
  tail, head, ear, paw, nose, collar, leash, wing, beak, horn, mane, trunk, neck, front leg, back
  leg, left ear, right wing, saddle, tongue, fin, shell, hump, toy
craft-part: >-
  wheel, front wheel, rear wheel, door, left door, roof, windscreen, headlight, number plate,
  mirror, bumper, seat, handlebar, sail, mast, wing, propeller, logo, tyre, spoiler
scenery: >-
  road, street, wall, fence, door, gate, window, tree, bush, pole, lamp post, pillar, building,
  house, shop, store, cafe, bakery, entrance, exit, bridge, tunnel, ramp, staircase, step, corner,
  bench, table, chair, sofa, bed, desk, counter, shelf, fridge, cage, pond, pool, river, fountain,
  statue, hill, rock, log, hedge, barn, shed, trough, goal, net, stage, platform, kerb, crossing,
  finish line, barrier, railing, doorway, garage, arch, hurdle, puddle, slide, branch, curtain,
  cupboard, kiosk, bus stop, tower, pier, shore, water, lift, booth
ground: >-
  road, street, grass, floor, ground, beach, track, lawn, field, path, snow, ice, sand, water,
  stage, court, pavement, sidewalk, carpet, mat, bed, sofa, table, slope, hill, highway, runway,
  trail, bridge, roof, branch, rock, river, lake, stairs, wall, deck, pitch, dirt, farm
area: >-
  garden, park, street, woods, forest, water, snow, field, yard, kitchen, room, gym, hall, pool,
  sea, ocean, sky, air, cage, pen, tank, aquarium, zoo, desert, city, market, square, mud, sun,
  shade, rain, dark, corridor, arena, stadium, meadow, river, bathtub, parking lot, jungle, grass,
  crowd, enclosure, living room
colour: >-
  black, black, black, white, white, white, red, red, blue, blue, green, yellow, grey, gray, brown,
  brown, orange, pink, purple, silver, dark, pale, beige, golden, tan, dark blue, light grey, bright
  red, light green, red and white, black and white, brown and white, blue and yellow, grey and
  black, striped, spotted, checked, plain white, cream, navy, maroon, reddish, colourful,
  multicolored, dark coloured, white colored, all black, light, khaki, camouflage
manner: >-
  young, old, tall, little, small, bald, blond, bearded, elderly, slim, fat, barefoot, long-haired,
  masked, shirtless, asian, short, muscular, half naked, blonde, uniformed, teenage
breed: >-
  big, big, small, small, little, fluffy, young, baby, adult, large, shaggy, fat, skinny, speckled,
  wet, tiny, huge, furry, wild, giant, cute, mother, male, long-tailed, dappled, newborn
make: >-
  big, small, old, new, shiny, dirty, vintage, long, electric, rusty, rally, delivery, wooden,
  plastic, metal, empty, tiny, round, large, racing, military, homemade, open, broken, folded,
  inflatable, heavy
clothes: >-
  shirt, shirt, shirt, t-shirt, tshirt, jacket, jacket, coat, dress, hat, cap, top, hoodie, sweater,
  vest, scarf, uniform, skirt, jersey, helmet, backpack, apron, suit, handbag, wetsuit, robe,
  outfit, blouse, tank top, costume, raincoat, tie, headscarf, bag, kimono, tracksuit
trousers: >-
  jeans, shorts, pants, trousers, glasses, sunglasses, shoes, boots, gloves, leggings, clothes,
  sneakers, socks, hair, overalls, sleeves
marking: >-
  spots, patches, stripes, ears, paws, markings, fur, legs, feathers, wings, horns, fins, feet,
  eyes, dots, hair, a collar, a tail, a face, a head, a mane, a beak, a belly, a blaze, a tag
trim: >-
  stripes, wheels, doors, letters, sails, lights, windows, a roof, a logo, a stripe, a trailer, a
  handle, a lid, a number on it, a label, a basket, a pattern
adverb: >-
  slowly, quickly, happily, gently, calmly, carefully, playfully, gracefully, steadily,
  energetically, quietly, briefly, suddenly, eagerly, lazily, constantly, currently, still, also,
  just, repeatedly, vigorously, casually
# Words that pick nothing out.
aside: >-
  in the video, in this clip, at some point, for a while, throughout, the entire time, all along,
  from start to finish, during the clip, slightly, a little, a bit, suddenly, at one point, the
  whole way, in the scene, in the picture, in the view, for a moment, at once, again, as we watch,
  while the others watch, while the other one waits, as the camera pans, while the rest carry on,
  while another one jumps, while its friend runs off, as the others walk away, when the music
  starts, while everyone else stands still, when the door opens, as a car goes by, while the second
  one falls behind, when the whistle blows, as the crowd moves to the left, even though the others
  leave, while a man looks on, with people watching, with others following, with trees behind, with
  a hill in the background, on a sunny day, at night, for no reason, when it is called, as soon as
  the light changes

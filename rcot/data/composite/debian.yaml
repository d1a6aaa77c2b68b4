# Photographs in Debian 12's packages, with model-labelled names, colours and facing.
#
#   apt-get install --no-install-recommends tuxpaint-stamps-default tuxpaint-data \
#     mate-backgrounds lomiri-wallpapers-16.04 plasma-workspace-wallpapers
#
# docs/training.md has their licences, and the meaning of each field.
format: 1
object_folder: /usr/share/tuxpaint/stamps
background_folder: /usr/share
objects:
  train:
    - {file: people/fireman200b.png, kind: person, names: [person, man], colours: [gray, white], faces: right}
    - {file: people/fireman240a.png, kind: person, names: [person, man], colours: [gray, white], faces: left}
    - {file: animals/amphibians/frog.png, kind: animal, names: [frog], colours: [green, yellow, brown], faces: right}
    - {file: animals/birds/blackbird.png, kind: animal, names: [bird], colours: [black], faces: right}
    - {file: animals/birds/crow.png, kind: animal, names: [bird], colours: [black], faces: left}
    - {file: animals/birds/lark.png, kind: animal, names: [bird], colours: [brown], faces: right}
    - {file: animals/birds/pigeon.png, kind: animal, names: [bird], colours: [gray], faces: left}
    - {file: animals/birds/silver-gull.png, kind: animal, names: [bird], colours: [white, gray], faces: left}
    - {file: animals/birds/rainbow-lorikeet.png, kind: animal, names: [bird], colours: [green, blue, orange], faces: left}
    - {file: animals/birds/chicken_profile.png, kind: animal, names: [chicken, bird], colours: [gray], faces: right}
    - {file: animals/birds/hen.png, kind: animal, names: [chicken, bird], colours: [orange, brown], faces: right}
    - {file: animals/birds/rooster.png, kind: animal, names: [chicken, bird], colours: [orange, brown, black], faces: right}
    - {file: animals/birds/nandou.png, kind: animal, names: [ostrich, bird], colours: [gray, brown], faces: left}
    - {file: animals/birds/ostrich.png, kind: animal, names: [ostrich, bird], colours: [white], faces: left}
    - {file: animals/birds/owl.png, kind: animal, names: [owl, bird], colours: [white], faces: left}
    - {file: animals/birds/pelican.png, kind: animal, names: [pelican, bird], colours: [white, black], faces: right}
    - {file: animals/birds/pink_flamingo.png, kind: animal, names: [flamingo, bird], colours: [pink], faces: left}
    - {file: animals/birds/seagull.png, kind: animal, names: [bird], colours: [white, gray], faces: right}
    - {file: animals/birds/tucan.png, kind: animal, names: [bird], colours: [black, yellow], faces: right}
    - {file: animals/birds/turkey.png, kind: animal, names: [turkey, bird, chicken], colours: [black], faces: left}
    - {file: animals/birds/vulture.png, kind: animal, names: [bird], colours: [brown], faces: left}
    - {file: animals/fish/bluegroper.png, kind: animal, names: [fish], colours: [blue], faces: right}
    - {file: animals/fish/butterflyfish.png, kind: animal, names: [fish], colours: [green, yellow], faces: right}
    - {file: animals/fish/coraltrout.png, kind: animal, names: [fish], colours: [gray, blue], faces: right}
    - {file: animals/lizards/iguana.png, kind: animal, names: [lizard], colours: [green], faces: right}
    - {file: animals/mammals/apes/chimp.png, kind: animal, names: [monkey], colours: [black], faces: left}
    - {file: animals/mammals/aquatic/dolphin.png, kind: animal, names: [dolphin, fish], colours: [gray, blue], faces: right}
    - {file: animals/mammals/aquatic/sea_lion.png, kind: animal, names: [seal], colours: [gray, black, brown], faces: right}
    - {file: animals/mammals/badger.png, kind: animal, names: [badger], colours: [gray, black, white], faces: left}
    - {file: animals/mammals/bears/bear.png, kind: animal, names: [bear], colours: [brown, black], faces: right}
    - {file: animals/mammals/bovines/bison.png, kind: animal, names: [bison, cow], colours: [black, gray], faces: right}
    - {file: animals/mammals/bovines/bull.png, kind: animal, names: [cow], colours: [black, brown], faces: left}
    - {file: animals/mammals/bovines/cow.png, kind: animal, names: [cow], colours: [brown], faces: right}
    - {file: animals/mammals/bovines/gnu-baby-stand.png, kind: animal, names: [antelope, cow], colours: [brown], faces: left}
    - {file: animals/mammals/bovines/gnu-stand.png, kind: animal, names: [antelope, cow], colours: [black, gray], faces: left}
    - {file: animals/mammals/bovines/goat.png, kind: animal, names: [goat], colours: [white, brown], faces: left}
    - {file: animals/mammals/bovines/sheep.png, kind: animal, names: [sheep], colours: [white, brown], faces: right}
    - {file: animals/mammals/camel/camel.png, kind: animal, names: [camel], colours: [brown], faces: left}
    - {file: animals/mammals/cats/lion-2.png, kind: animal, names: [lion, cat], colours: [brown, gray], faces: left}
    - {file: animals/mammals/cats/tiger.png, kind: animal, names: [tiger, cat], colours: [orange, black], faces: left}
    - {file: animals/mammals/deer/caribou.png, kind: animal, names: [deer], colours: [gray, brown], faces: right}
    - {file: animals/mammals/deer/wapiti.png, kind: animal, names: [deer], colours: [brown], faces: left}
    - {file: animals/mammals/dogs/dog.png, kind: animal, names: [dog], colours: [gray, white], faces: right}
    - {file: animals/mammals/elephant.png, kind: animal, names: [elephant], colours: [brown, gray], faces: left}
    - {file: animals/mammals/equines/horse.png, kind: animal, names: [horse], colours: [brown], faces: right}
    - {file: animals/mammals/hippopotamus.png, kind: animal, names: [hippo], colours: [brown, gray], faces: left}
    - {file: animals/mammals/pig_golden.png, kind: animal, names: [pig], colours: [brown, orange], faces: left}
    - {file: animals/mammals/pig_golden2.png, kind: animal, names: [pig], colours: [brown, orange], faces: left}
    - {file: animals/mammals/rhino_black.png, kind: animal, names: [rhino], colours: [black], faces: left}
    - {file: animals/mammals/rodents/rabbit-2.png, kind: animal, names: [rabbit], colours: [white, gray], faces: left}
    - {file: animals/mammals/rodents/rabbit.png, kind: animal, names: [rabbit], colours: [white, gray], faces: right}
    - {file: animals/mammals/rodents/mouse.png, kind: animal, names: [mouse, rat], colours: [black, brown], faces: right}
    - {file: animals/mammals/rodents/squirrel.png, kind: animal, names: [squirrel], colours: [brown, gray], faces: left}
    - {file: animals/marsupials/kangaroo.png, kind: animal, names: [kangaroo], colours: [brown], faces: right}
    - {file: vehicles/auto/sedan.png, kind: vehicle, names: [car], colours: [blue], faces: right}
    - {file: vehicles/auto/sportscar2.png, kind: vehicle, names: [car], colours: [red, pink], faces: left}
    - {file: vehicles/auto/truck.png, kind: vehicle, names: [truck, car], colours: [blue, green], faces: right}
    - {file: vehicles/construction/dumper.png, kind: vehicle, names: [tractor, truck], colours: [orange, black], faces: right}
    - {file: vehicles/garbagetruck.png, kind: vehicle, names: [truck], colours: [white, gray], faces: left}
    - {file: vehicles/flight/planes/747.png, kind: vehicle, names: [airplane], colours: [white, blue], faces: left}
    - {file: vehicles/masstransit/green_korean_bus.png, kind: vehicle, names: [bus], colours: [green], faces: left}
    - {file: vehicles/ship/chineseJunk.png, kind: vehicle, names: [boat], colours: [white, orange, red], faces: left}
    - {file: vehicles/cycle/pink_tricycle.png, kind: vehicle, names: [tricycle, bicycle], colours: [pink], faces: front}
    - {file: animals/mammals/bears/toys/edward_bear.png, kind: thing, names: [teddy bear, bear], colours: [brown], faces: front}
    - {file: food/fruit/Strawberry2.png, kind: thing, names: [strawberry], colours: [red], faces: front}
    - {file: food/fruit/mandarine.png, kind: thing, names: [orange], colours: [orange], faces: front}
    - {file: hobbies/camera_35mm.png, kind: thing, names: [camera], colours: [black], faces: front}
    - {file: hobbies/music/brass/trumpet.png, kind: thing, names: [trumpet], colours: [yellow], faces: left}
    - {file: hobbies/music/string/guitar2.png, kind: thing, names: [guitar], colours: [brown], faces: front}
    - {file: hobbies/music/string/guitar_classical.png, kind: thing, names: [guitar], colours: [brown, orange, yellow], faces: front}
    - {file: household/dishes/mug.png, kind: thing, names: [cup], colours: [white, gray], faces: front}
    - {file: household/kettle.png, kind: thing, names: [kettle], colours: [black, gray, green, brown], faces: left}
    - {file: household/tools/toolbox.png, kind: thing, names: [toolbox, suitcase], colours: [red], faces: front}
    - {file: household/wheelie_bin.png, kind: thing, names: [bin], colours: [green], faces: front}
    - {file: people/toys/grannysmith.png, kind: thing, names: [doll, person], colours: [red, brown], faces: front}
    - {file: sports/basketball.png, kind: thing, names: [ball], colours: [orange, brown], faces: front}
    - {file: sports/soccer.png, kind: thing, names: [ball], colours: [white, black], faces: front}
    - {file: sports/tennis_racket.png, kind: thing, names: [tennis racket], colours: [red, black], faces: front}
    - {file: sports/trophy_cup.png, kind: thing, names: [trophy, cup], colours: [yellow, black, brown], faces: front}
    - {file: vehicles/flight/balloon360.png, kind: thing, names: [balloon], colours: [red, yellow, blue], faces: front}
  val:
    - {package: skimage.data, file: camera.png, kind: person, names: [person, man], colours: [black, gray], faces: right,
       outline: [0, 511, 0, 255, 40, 190, 80, 140, 130, 115, 162, 105, 175, 80, 205, 63, 245, 72, 270, 105, 268, 130, 252, 140, 254, 170, 240, 185, 250, 235, 262, 250, 250, 312, 205, 292, 170, 345, 145, 385, 152, 511, 92, 511, 98, 430, 88, 511]}
    - {file: animals/birds/drake.png, kind: animal, names: [duck, bird], colours: [brown, gray], faces: right}
    - {file: animals/birds/duck.png, kind: animal, names: [duck, bird], colours: [white, black, green, gray], faces: right}
    - {file: animals/birds/cuckoo.png, kind: animal, names: [bird], colours: [brown], faces: left}
    - {file: animals/birds/magpie.png, kind: animal, names: [bird], colours: [black, white], faces: left}
    - {file: animals/fish/dolphinfish.png, kind: animal, names: [fish], colours: [blue, green], faces: right}
    - {file: animals/mammals/apes/gorilla.png, kind: animal, names: [gorilla, monkey], colours: [black], faces: right}
    - {file: animals/mammals/bovines/cow_white.png, kind: animal, names: [cow], colours: [white], faces: front}
    - {file: animals/mammals/bovines/sheep_lamb.png, kind: animal, names: [sheep], colours: [black, white], faces: right}
    - {file: animals/mammals/camel/dromedary.png, kind: animal, names: [camel], colours: [yellow, brown], faces: left}
    - {file: animals/mammals/deer/doe.png, kind: animal, names: [deer], colours: [brown], faces: right}
    - {file: animals/mammals/dogs/dingo.png, kind: animal, names: [dog], colours: [brown, white, yellow], faces: right}
    - {file: animals/mammals/equines/donkey.png, kind: animal, names: [donkey, horse], colours: [brown], faces: left}
    - {file: animals/mammals/equines/zebra.png, kind: animal, names: [zebra], colours: [black, white], faces: left}
    - {file: animals/mammals/rabbit_little.png, kind: animal, names: [rabbit], colours: [white], faces: right}
    - {file: vehicles/auto/beetle.png, kind: vehicle, names: [car], colours: [red], faces: left}
    - {file: military/vehicles/infantry-stryker.png, kind: vehicle, names: [tank, truck], colours: [gray, green], faces: left}
    - {file: food/fruit/lemon.png, kind: thing, names: [lemon], colours: [yellow], faces: front}
    - {file: hobbies/music/percussion/drum_tomtom_floor.png, kind: thing, names: [drum], colours: [red], faces: front}
    - {file: hobbies/music/string/violin.png, kind: thing, names: [violin], colours: [brown, orange], faces: front}
    - {file: sports/tennis_ball.png, kind: thing, names: [ball], colours: [green, yellow], faces: front}
  test:
    - {package: skimage.data, file: astronaut.png, kind: person, names: [person, woman], colours: [orange, red], faces: front,
       outline: [25, 511, 20, 420, 30, 310, 55, 255, 112, 205, 125, 165, 178, 150, 172, 118, 153, 90, 165, 45, 210, 15, 265, 25, 298, 60, 298, 105, 268, 140, 258, 172, 295, 200, 308, 238, 345, 265, 362, 345, 310, 370, 280, 430, 282, 511]}
    - {file: animals/birds/crowned_crane.png, kind: animal, names: [crane, bird], colours: [gray, white, black], faces: left}
    - {file: animals/birds/gander.png, kind: animal, names: [goose, bird, duck], colours: [white, gray], faces: right}
    - {file: animals/birds/guineafowl.png, kind: animal, names: [bird], colours: [gray], faces: right}
    - {file: animals/birds/helmeted_guineafowl.png, kind: animal, names: [bird], colours: [black, blue], faces: left}
    - {file: animals/birds/little-penguin.png, kind: animal, names: [penguin, bird], colours: [white, blue, gray], faces: left}
    - {file: animals/birds/magellanic_penguin.png, kind: animal, names: [penguin, bird], colours: [black, white], faces: left}
    - {file: animals/birds/penguin.png, kind: animal, names: [penguin, bird], colours: [white, black], faces: left}
    - {file: animals/fish/stripedfish.png, kind: animal, names: [fish], colours: [green, blue], faces: right}
    - {file: animals/fish/clownfish.png, kind: animal, names: [fish], colours: [black, blue], faces: right}
    - {file: animals/mammals/aquatic/otter.png, kind: animal, names: [otter], colours: [brown], faces: right}
    - {file: animals/mammals/bears/european-bear.png, kind: animal, names: [bear], colours: [brown, gray], faces: right}
    - {file: animals/mammals/bovines/zebu.png, kind: animal, names: [cow], colours: [white, pink, gray], faces: right}
    - {file: animals/mammals/bovines/yak.png, kind: animal, names: [yak, cow], colours: [black], faces: right}
    - {file: animals/mammals/bovines/mountaingoat.png, kind: animal, names: [goat, antelope, deer], colours: [brown], faces: right}
    - {file: animals/mammals/bovines/ram.png, kind: animal, names: [sheep], colours: [gray, white, brown], faces: left}
    - {file: animals/mammals/equines/donkey_eating.png, kind: animal, names: [donkey, horse], colours: [white, gray], faces: right}
    - {file: animals/mammals/giraffe.png, kind: animal, names: [giraffe], colours: [brown, orange, white], faces: right}
    - {file: animals/mammals/pig.png, kind: animal, names: [pig], colours: [pink, brown, white], faces: right}
    - {file: animals/mammals/rodents/rat.png, kind: animal, names: [rat, mouse], colours: [brown], faces: right}
    - {file: vehicles/emergency/firetruck.png, kind: vehicle, names: [truck], colours: [red, white], faces: left}
    - {file: vehicles/race/indycar.png, kind: vehicle, names: [car], colours: [red, white, black], faces: right}
    - {file: food/fruit/pineapple.png, kind: thing, names: [pineapple], colours: [green, brown, yellow], faces: front}
    - {file: hobbies/music/string/guitar_electric.png, kind: thing, names: [guitar], colours: [black], faces: front}
    - {file: household/dishes/pitcher_small.png, kind: thing, names: [vase, cup], colours: [white, blue], faces: front}
    - {file: household/garbagecan.png, kind: thing, names: [bin], colours: [gray, green], faces: front}
    - {file: sports/football.png, kind: thing, names: [ball], colours: [brown], faces: front}
backgrounds:
  train:
    - {file: backgrounds/aitzgorri_by_Aitzol_Berasategi.jpg}
    - {file: backgrounds/life_by_Aitzol_Berasategi.jpg}
    - {file: backgrounds/sunset_by_Aitzol_Berasategi.jpg}
    - {file: tuxpaint/templates/corn_maze.jpg}
    - {file: tuxpaint/templates/ocean_waves.jpg}
    - {file: wallpapers/BytheWater/contents/images/2560x1600.jpg}
    - {file: wallpapers/FallenLeaf/contents/images/2560x1600.jpg}
    - {file: backgrounds/mate/nature/GreenMeadow.jpg}
    - {file: tuxpaint/templates/mossy_log.jpg}
    - {file: wallpapers/ColdRipple/contents/images/2560x1600.jpg}
    - {file: backgrounds/mate/nature/Storm.jpg}
  val:
    - {file: wallpapers/Path/contents/images/2560x1600.jpg}
    - {file: tuxpaint/templates/cliff.jpg}
    - {file: backgrounds/mate/nature/Dune.jpg}
    - {file: tuxpaint/templates/mudstone.jpg}
  test:
    - {file: backgrounds/picosdeeuropa_by_Aitzol_Berasategi.jpg}
    - {file: tuxpaint/templates/rocks.jpg}
    - {file: wallpapers/OneStandsOut/contents/images/2560x1600.jpg}
    - {file: backgrounds/mate/nature/Wood.jpg}

# Photographs that come with scikit-image, with model-labelled outlines. They are enough for a
# smoke test, and need no other package. All are CC0 or in the public domain.
format: 1
objects:
  train:
    - {package: skimage.data, file: astronaut.png, kind: person, names: [person, woman], colours: [orange, red], faces: front,
       outline: [25, 511, 20, 420, 30, 310, 55, 255, 112, 205, 125, 165, 178, 150, 172, 118, 153, 90, 165, 45, 210, 15, 265, 25, 298, 60, 298, 105, 268, 140, 258, 172, 295, 200, 308, 238, 345, 265, 362, 345, 310, 370, 280, 430, 282, 511]}
    - {package: skimage.data, file: coffee.png, kind: thing, names: [cup], colours: [red, brown, white], faces: front,
       outline: [76, 230, 100, 150, 172, 100, 185, 50, 240, 20, 340, 20, 400, 55, 412, 105, 460, 160, 480, 230, 455, 310, 380, 368, 278, 390, 175, 368, 100, 310]}
  val:
    - {package: skimage.data, file: camera.png, kind: person, names: [person, man], colours: [black, gray], faces: right,
       outline: [0, 511, 0, 255, 40, 190, 80, 140, 130, 115, 162, 105, 175, 80, 205, 63, 245, 72, 270, 105, 268, 130, 252, 140, 254, 170, 240, 185, 250, 235, 262, 250, 250, 312, 205, 292, 170, 345, 145, 385, 152, 511, 92, 511, 98, 430, 88, 511]}
    - {package: skimage.data, file: astronaut.png, kind: vehicle, names: [rocket, airplane], colours: [white, brown], faces: front,
       outline: [357, 228, 358, 200, 378, 160, 380, 60, 390, 36, 398, 40, 405, 5, 425, 5, 435, 45, 445, 38, 453, 65, 455, 235, 440, 275, 368, 275]}
  test:
    - {package: skimage.data, file: chelsea.png, kind: animal, names: [cat], colours: [brown, orange], faces: front,
       outline: [40, 0, 390, 0, 355, 80, 368, 150, 335, 215, 300, 275, 250, 295, 170, 275, 80, 210, 35, 120]}
    - {package: skimage.data, file: astronaut.png, kind: thing, names: [helmet], colours: [black, white], faces: front,
       outline: [282, 511, 279, 450, 295, 395, 335, 358, 390, 343, 445, 358, 488, 400, 505, 455, 505, 511]}
backgrounds:
  train:
    - {package: skimage.data, file: grass.png}
  val:
    - {package: skimage.data, file: gravel.png}
  test:
    - {package: skimage.data, file: brick.png}

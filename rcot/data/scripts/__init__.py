"""Random scripts of objects that move before a camera, with the exact truth about them."""

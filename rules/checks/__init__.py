"""What conversion cannot keep. `convert` and `lint` both report exactly what these checks find."""

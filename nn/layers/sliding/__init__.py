"""The ops of the convolution and pooling layers, which slide a window over their input."""

"""What shows a model's work: derive, explain, draw, animate, check_backprop, diagnose, plot."""

"""Grade anyone's autodiff engine. Start to read at `examination.grade`.

An engine is tested by writing short programs in its own spelling, and running them. So each
failure is already a program that its author can paste.
"""

"""Forwards to the native rules."""

def sh_test(**kwargs):
    native.sh_test(**kwargs)

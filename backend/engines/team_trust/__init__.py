"""Trust in a simulated team whose assistant is wrong on purpose, and defences against it."""

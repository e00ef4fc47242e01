import signal

# A shell makes a background command ignore Ctrl-C, and its children inherit that. Several tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)

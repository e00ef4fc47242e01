public float gain() { return 5; }

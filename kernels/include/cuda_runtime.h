// Device code has what it can use of this header built in.

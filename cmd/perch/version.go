package main

// version is the next release plus "-dev". Packaging reads it here, and sets it without the suffix.
var version = "0.2.0-dev"

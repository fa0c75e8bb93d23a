package main

// version is that of the next release, marked as not being it. The packaging
// reads it here, and sets it without the mark.
var version = "0.2.0-dev"

int in_library(int depth) { return depth + 1; }

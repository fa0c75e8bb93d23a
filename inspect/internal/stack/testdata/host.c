/* Runs shapes.c as a shared library, whose main is renamed. */
int library_main(int argc, char **argv);

int main(int argc, char **argv) { return library_main(argc, argv) + 1; }

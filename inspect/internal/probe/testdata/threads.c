// gdb's place for this main is after its parallel region.
int total;

int main(void) {
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 4; i++) {
#pragma omp atomic
        total++;
    }
    return total != 4;
}

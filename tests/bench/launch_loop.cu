// Prints the median seconds of a loop of launches, and its peak memory in KiB.
// Arguments: launches, rounds, and each kernel's cycles.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sys/resource.h>
#include <vector>

__global__ void spin(int cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) continue;
}

int main(int, char **arguments) {
  int launches = atoi(arguments[1]), cycles = atoi(arguments[3]);
  std::vector<double> rounds(atoi(arguments[2]));
  cudaFree(nullptr);
  for (double &seconds : rounds) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; i++) spin<<<1, 32>>>(cycles);
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(rounds.begin(), rounds.end());
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%.9f %ld\n", rounds[rounds.size() / 2], usage.ru_maxrss);
}

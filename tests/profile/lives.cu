// Correct programs, and the ways in which one may end. The first argument chooses.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

__global__ void tick(float *x) { x[threadIdx.x] += 1; }

static void launch(float *x, int count) {
  for (int i = 0; i < count; i++) tick<<<2, 32>>>(x);
}

static void copy_and_poll(float *x) {
  static float host[1 << 18];
  cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);
  launch(x, 1);
  while (cudaStreamQuery(0) == cudaErrorNotReady) continue;
  cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
  puts(cudaGetErrorString(cudaGetLastError()));
}

static void launch_from_threads(float *x) {
  std::thread threads[4];
  for (auto &thread : threads) thread = std::thread(launch, x, 5000);
  for (auto &thread : threads) thread.join();
}

static void echo(int count, char **arguments) {
  for (int i = 2; i < count; i++) printf("[%s]", arguments[i]);
  for (int letter; (letter = getchar()) != EOF;) putchar(letter);
}

int main(int count, char **arguments) {
  std::string mode = arguments[1];
  float *x;
  cudaMalloc(&x, 1 << 20);
  launch(x, mode == "loop" ? atoi(arguments[2]) : 3);
  if (mode == "copies") copy_and_poll(x);
  if (mode == "threads") launch_from_threads(x);
  if (mode == "echo") echo(count, arguments);
  if (mode == "fork" && fork() == 0) exit(0);
  if (mode == "fork") wait(nullptr);
  cudaDeviceSynchronize();
  if (mode == "signal") raise(atoi(arguments[2]));
  if (mode == "_exit") usleep(300000), _exit(7);
  if (mode == "wait") puts("ready"), fflush(stdout), sleep(20);
  return mode == "echo" ? 5 : 0;
}

__global__ void rows(char *x) { x[blockIdx.y] = 1; }

static void launch_rows(char *x, int count) {
  rows<<<dim3(1, count), 32>>>(x); // rows never ran | y may be at most 65535
}

int main() {
  char *x;
  cudaMalloc(&x, 100000);
  launch_rows(x, 100000);
  return 0;
}

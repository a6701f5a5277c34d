int main() {
  cudaSetDevice(99); // cudaErrorInvalidDevice | no GPU 99
  return 0;
}

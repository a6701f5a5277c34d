__global__ void lanes(unsigned *out) {
  unsigned lane;
  asm volatile("{\n\t.reg .u32 t;\n\tmov.u32 t, %%laneid;\n\tmov.u32 %0, t;\n}\n" : "=r"(lane));
  out[threadIdx.x] = lane;
}

#include "vector_math.cuh"

namespace sim {

enum Integrator { EULER, DAMPED };

class Body {
public:
  float3 position, velocity;
  float mass;
  bool pinned;
  static constexpr float drag = 0.99f;
  __device__ float4 packed() const { return make_float4(position.x, position.y, position.z, mass); }
};

struct alignas(16) Step {
  const Body *__restrict__ from;
  Body *to;
  int count;
  struct {
    float gravity, softening;
    Integrator integrator;
  } physics;
  float dt;
};

__global__ void advance(const __grid_constant__ Step step) {
  extern __shared__ float4 tile[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Body self = step.from[min(i, step.count - 1)];
  float3 pull = {0, 0, 0};
  for (int base = 0; base < step.count; base += blockDim.x) {
    if (base + threadIdx.x < step.count) tile[threadIdx.x] = step.from[base + threadIdx.x].packed();
    __syncthreads();
    for (int j = 0; j < blockDim.x && base + j < step.count; j++) {
      const float3 r = make_float3(tile[j].x, tile[j].y, tile[j].z) - self.position;
      const float inverse = rsqrtf(dot(r, r) + step.physics.softening);
      if (base + j != i) pull += r * (tile[j].w * std::pow(inverse, 3.0f));
    }
    __syncthreads();
  }
  if (!self.pinned) {
    self.velocity += pull * (step.physics.gravity * step.dt);
    if (step.physics.integrator == DAMPED) self.velocity = self.velocity * Body::drag;
    self.position += self.velocity * step.dt;
  }
  if (i < step.count) step.to[i] = self;
}

} // namespace sim

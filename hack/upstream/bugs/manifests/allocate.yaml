status:
  allocation:
    devices:
      results: [{request: gpu, driver: gpu.example.com, pool: pool, device: gpu-0}]

status:
  allocation:
    devices:
      results: [{request: gpu, driver: gpu.example.com, pool: pool, device: gpu-0}]
  reservedFor: [{resource: pods, name: trainer, uid: 6f1c0a52-0000-4000-8000-000000000001}]

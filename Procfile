release: pacegate migrate
web: env MALLOC_ARENA_MAX=1 pacegate web
worker: env MALLOC_ARENA_MAX=1 pacegate worker

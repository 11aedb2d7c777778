release: pacegate migrate
web: pacegate web
worker: pacegate worker

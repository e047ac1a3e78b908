
# Remove the "# " before the settings that you need. Every key is in schemas/config.json.

# repeats: true  # Recommend items that a user has seen, as a shop would.

## For `towerline submit` and `towerline schedule`, move the root and the tables to gs:// or s3://.
# deploy:
#   name: my-recommender
#   image: registry.example.com/towerline-pipeline:0.1.0
#   schedules:  # Cron in UTC. The time between two releases becomes the horizon.
#     train: "0 3 * * *"
#     refresh: "0 * * * *"
#   steps:
#     fit_towers: {cpu: 8, memory: 16G}
#   vertex:  # Or, in its place, kubeflow: {host: "http://localhost:8080"}
#     project: my-project
#     region: europe-west4
#     service_account: towerline-pipeline@my-project.iam.gserviceaccount.com

# GroupLens's ml-latest-small: half-star ratings, times in epoch seconds, genres separated by a bar.
data:
  events:
    path: ratings.csv
    columns: {user_id: userId, item_id: movieId, value: rating}
    event: rating
  items:
    path: movies.csv
    columns: {item_id: movieId, categories: genres}
labels:
  rating_scale: [0.5, 5]
horizon: 30D

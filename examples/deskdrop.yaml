# CI&T's Deskdrop, an intranet article feed: signed 64-bit ids and the product's own event names.
data:
  events:
    path: users_interactions.csv.gz
    columns: {user_id: personId, item_id: contentId, event: eventType, session_id: sessionId}
    names: {COMMENT CREATED: comment}
  items:
    path: article_titles.csv.gz
    columns: {item_id: contentId}
horizon: 2D

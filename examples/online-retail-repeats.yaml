# UCI Online Retail: one file of order lines, which is both the log and the catalogue.
# Customers are also offered what they bought before. Lines without a customer count toward trending.
data:
  timezone: Europe/London
  events:
    path: online_retail.csv.gz
    columns:
      user_id: CustomerID
      item_id: StockCode
      timestamp: InvoiceDate
      session_id: InvoiceNo
      title: Description
    event: purchase
    exclude:
      - {column: InvoiceNo, matches: ^C}  # cancellations
      - {column: Quantity, at_most: 0}  # stock written off
      - {column: UnitPrice, at_most: 0}  # stock corrections
      # Postage, carriage, fees, discounts, samples and manual entries are not products.
      - {column: StockCode, one_of: [POST, DOT, C2, BANK CHARGES, AMAZONFEE, CRUK, B, D, S, M, m]}
horizon: 14D
repeats: true

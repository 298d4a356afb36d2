name: raw.orders

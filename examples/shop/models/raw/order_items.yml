name: raw.order_items

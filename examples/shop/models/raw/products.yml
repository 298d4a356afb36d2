name: raw.products

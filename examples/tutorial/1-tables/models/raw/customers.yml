name: raw.customers

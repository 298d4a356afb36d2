name: raw.categories

name: library
schema_version: 88
connection: library
model_folders: [models]
entities:
  - name: reader
    id_types: [card_id, email, device_id]
id_types:
  - name: card_id
  - name: device_id
  - name: email
    filters:
      - { type: include, regex: ".+@.+" }
      - { type: exclude, value: desk@library.example }

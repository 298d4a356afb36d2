// The shop's raw tables, as SQL: the year 2025, with 200,000 customers and 4 million fact rows at scale 1.

// Days count from 2025-01-01. Customers have signed up at an even pace since three years before that.
const generators = (scale) => `
  CREATE SCHEMA gen;
  CREATE MACRO gen.scaled(n) AS ceil(n * ${scale})::BIGINT;
  CREATE MACRO gen.roll(id, salt, n) AS (hash(id::VARCHAR || salt) % n::UBIGINT)::BIGINT;
  CREATE MACRO gen.pick(id, salt, choices) AS choices[1 + gen.roll(id, salt, len(choices))];
  CREATE MACRO gen.money(id, salt, low, high) AS ((low * 100 + gen.roll(id, salt, (high - low) * 100)) * 0.01)::DECIMAL(12, 2);
  CREATE MACRO gen.day(d) AS DATE '2025-01-01' + d::INTEGER;
  CREATE MACRO gen.moment(d, id, salt) AS gen.day(d) + to_seconds(gen.roll(id, salt, 79200));
  -- A customer who exists on day d; recent ones are likelier.
  CREATE MACRO gen.customer(d, id, salt) AS ceil((d + 1096) * gen.scaled(140) * (1 - (gen.roll(id, salt, 1000000) / 1e6) ** 2))::BIGINT;`;

/** Rows (id, d): `each` for every day from `first` to `last`, numbered on from the highest `key` in `table`. */
const slots = (table, key, first, last, each) => `(
  SELECT (SELECT coalesce(max(${key}), 0) FROM raw.${table}) + range + 1 AS id, ${first} + range // ${each} AS d
  FROM range((${last} - (${first}) + 1) * ${each}))`;

const signups = (first, last) => `
  INSERT INTO raw.customers
  SELECT id, 'Customer ' || id, ' User' || id || '@Example.com', gen.pick(id, 'country', ['us', 'us', 'us', 'gb', 'de', 'fr', 'no', 'ca', 'jp']),
         gen.pick(id, 'segment', ['consumer', 'consumer', 'consumer', 'business', NULL]), gen.day(d), id % 997 = 0, gen.day(${last})
  FROM ${slots("customers", "customer_id", first, last, "gen.scaled(140)")};`;

const rates = (first, last) => `
  INSERT INTO raw.fx_rates
  SELECT currency, gen.day(d), base * (1 + gen.roll(d, currency, 400) * 0.0001)
  FROM range(${first}, ${last} + 1) days(d), (VALUES ('EUR', 1.08), ('GBP', 1.27), ('NOK', 0.09), ('CAD', 0.73)) bases(currency, base)
  WHERE isodow(gen.day(d)) <= 5 ORDER BY d, currency;`;

/** The facts of some days. `size` turns a full-sized day's count of rows into SQL for the count that is wanted. */
const facts = (first, last, size = (n) => `gen.scaled(${n})`) => `
  CREATE TEMP TABLE new_orders AS
  SELECT id AS order_id, CASE WHEN gen.roll(id, 'guest', 50) > 0 THEN gen.customer(d, id, 'buyer') END AS customer_id,
         gen.day(d) AS order_date, gen.moment(d, id, 'ordered') AS ordered_at,
         CASE WHEN gen.roll(id, 'cancel', 25) = 0 THEN 'cancelled' WHEN d > 355 THEN 'placed' WHEN d > 335 THEN 'shipped' ELSE 'delivered' END AS status,
         gen.pick(id, 'channel', ['web', 'web', 'app', 'store']) AS channel,
         gen.pick(id, 'currency', ['USD', 'USD', 'USD', 'EUR', 'EUR', 'GBP', 'NOK', 'CAD']) AS currency, gen.money(id, 'fee', 0, 15) AS shipping_fee
  FROM ${slots("orders", "order_id", first, last, size(1500))};
  CREATE TEMP TABLE new_items AS
  SELECT order_id, line_no, 1 + floor(5000 * (gen.roll(order_id * 4 + line_no, 'product', 100000) / 1e5) ** 2) AS product_id,
         1 + gen.roll(order_id * 4 + line_no, 'quantity', 3) AS quantity, gen.money(order_id * 4 + line_no, 'price', 2, 120) AS unit_price
  FROM new_orders, range(1, 5) lines(line_no) WHERE line_no <= 1 + gen.roll(order_id, 'lines', 4);
  INSERT INTO raw.orders FROM new_orders ORDER BY order_id;
  INSERT INTO raw.order_items FROM new_items ORDER BY order_id, line_no;

  -- One order in twenty is unpaid, and the gateway sends one payment in fifty twice.
  INSERT INTO raw.payments
  SELECT order_id * 2 + attempt, 'ch_' || order_id, order_id, order_date, ordered_at + to_minutes(1 + attempt * 30),
         gen.pick(order_id, 'method', ['card', 'card', 'paypal', 'invoice']), total + shipping_fee
  FROM new_orders JOIN (SELECT order_id, sum(quantity * unit_price) AS total FROM new_items GROUP BY ALL) USING (order_id), range(2) attempts(attempt)
  WHERE gen.roll(order_id, 'unpaid', 20) > 0 AND (attempt = 0 OR gen.roll(order_id, 'retry', 50) = 0) ORDER BY 1;

  INSERT INTO raw.wallet_entries
  SELECT id, gen.customer(d, id // 3, 'wallet'), gen.day(d), gen.moment(d, id, 'posted'), gen.money(id, 'entry', -20, 40)
  FROM ${slots("wallet_entries", "entry_id", first, last, size(700))};

  -- Events come in visits of ten. One visit in ten is anonymous, and one event in a hundred is delivered twice.
  INSERT INTO raw.events
  SELECT id, CASE WHEN gen.roll(visit, 'anonymous', 10) > 0 THEN gen.customer(d, visit, 'visitor') END, gen.day(d),
         gen.moment(d, visit, 'visit') + to_seconds(id % 10 * 240 + gen.roll(id, 'gap', 200)) AS event_at,
         gen.pick(id, 'type', ['view', 'view', 'view', 'view', 'search', 'add_to_cart', 'checkout']),
         '/p/' || gen.roll(id, 'page', 5000), event_at + to_seconds(1 + delivery * 60)
  FROM (SELECT *, id // 10 AS visit FROM ${slots("events", "event_id", first, last, size(3000))}), range(2) deliveries(delivery)
  WHERE delivery = 0 OR gen.roll(id, 'twice', 100) = 0 ORDER BY id, delivery;

  INSERT INTO raw.membership_cdc
  SELECT id, gen.customer(d, id // 2, 'member'), gen.day(d), gen.moment(d, id, 'changed'),
         CASE WHEN gen.roll(id, 'op', 15) = 0 THEN 'delete' ELSE 'upsert' END, gen.pick(id, 'tier', ['bronze', 'bronze', 'silver', 'gold'])
  FROM ${slots("membership_cdc", "lsn", first, last, size(600))};`;

export const load = (scale) => `${generators(scale)}
  CREATE SCHEMA raw;
  CREATE TABLE raw.customers (customer_id BIGINT, name VARCHAR, email VARCHAR, country VARCHAR, segment VARCHAR, signup_date DATE, is_test BOOLEAN, synced_at TIMESTAMP);
  CREATE TABLE raw.fx_rates (currency VARCHAR, rate_date DATE, usd_rate DECIMAL(10, 6));
  CREATE TABLE raw.orders (order_id BIGINT, customer_id BIGINT, order_date DATE, ordered_at TIMESTAMP, status VARCHAR, channel VARCHAR, currency VARCHAR, shipping_fee DECIMAL(12, 2));
  CREATE TABLE raw.order_items (order_id BIGINT, line_no INTEGER, product_id BIGINT, quantity INTEGER, unit_price DECIMAL(12, 2));
  CREATE TABLE raw.payments (payment_id BIGINT, charge_ref VARCHAR, order_id BIGINT, paid_date DATE, paid_at TIMESTAMP, method VARCHAR, amount DECIMAL(12, 2));
  CREATE TABLE raw.wallet_entries (entry_id BIGINT, customer_id BIGINT, posted_date DATE, posted_at TIMESTAMP, amount DECIMAL(12, 2));
  CREATE TABLE raw.events (event_id BIGINT, customer_id BIGINT, event_date DATE, event_at TIMESTAMP, event_type VARCHAR, page VARCHAR, received_at TIMESTAMP);
  CREATE TABLE raw.membership_cdc (lsn BIGINT, customer_id BIGINT, changed_date DATE, changed_at TIMESTAMP, op VARCHAR, tier VARCHAR);
  CREATE TABLE raw.categories AS SELECT id AS category_id, 'Category ' || id AS category, 'Department ' || id % 6 AS department FROM range(1, 41) t(id);
  CREATE TABLE raw.products AS
  SELECT id AS product_id, 'Product ' || id AS product_name, 'Brand ' || gen.roll(id, 'brand', 200) AS brand,
         CASE WHEN id % 100 > 0 THEN 1 + gen.roll(id, 'category', 40) END AS category_id
  FROM range(1, 5001) t(id);
  ${signups(-1095, 364)} ${rates(-7, 364)} ${facts(0, 364)}`;

/** The buyer, other than a test account, with the nth most orders. */
const buyer = (nth) => `(
  SELECT customer_id FROM raw.orders JOIN raw.customers USING (customer_id) WHERE NOT is_test
  GROUP BY ALL ORDER BY count(*) DESC, customer_id LIMIT 1 OFFSET ${nth - 1})`;

const today = "getvariable('today')";

export const changes = {
  "new day": `
    SET VARIABLE today = (SELECT max(event_date) - gen.day(0) + 1 FROM raw.events);
    ${signups(today, today)} ${rates(today, today)} ${facts(today, today)}`,

  // About 400 rows at any scale.
  "late rows": facts(325, 325, (n) => n / 25),

  // One order in a thousand, all from the last 30 days.
  "status updates": `
    UPDATE raw.orders SET status = CASE WHEN order_id % 5 = 0 THEN 'cancelled' WHEN status = 'placed' THEN 'shipped' ELSE 'delivered' END
    WHERE order_id IN (
      SELECT order_id FROM raw.orders WHERE status IN ('placed', 'shipped') AND order_date > gen.day(335)
      ORDER BY hash(order_id) LIMIT (SELECT count(*) // 1000 + 1 FROM raw.orders))`,

  "one customer": `UPDATE raw.customers SET country = 'se' WHERE customer_id = ${buyer(1)}`,

  "unread column": "UPDATE raw.customers SET synced_at = TIMESTAMP '2026-01-02 03:00'",

  erasure: `
    CREATE TEMP TABLE gone AS SELECT order_id, customer_id FROM raw.orders WHERE customer_id = ${buyer(2)};
    DELETE FROM raw.order_items WHERE order_id IN (SELECT order_id FROM gone);
    DELETE FROM raw.payments WHERE order_id IN (SELECT order_id FROM gone);
    DELETE FROM raw.orders WHERE customer_id IN (SELECT customer_id FROM gone);
    DELETE FROM raw.wallet_entries WHERE customer_id IN (SELECT customer_id FROM gone);
    DELETE FROM raw.customers WHERE customer_id IN (SELECT customer_id FROM gone)`,

  "big change": `
    UPDATE raw.orders SET currency = CASE currency WHEN 'EUR' THEN 'GBP' ELSE 'EUR' END, shipping_fee = shipping_fee + 1
    WHERE gen.roll(order_id, 'restated', 5) = 0`,
};

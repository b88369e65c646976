-- Recommend products that are in stock, and that the user has not bought, each with a reason.
-- Data: fixtures/shop.sql
-- User 7 and product 7 are different things, so the graph has two sides.
SELECT link_train('orders', '{name: "shop", src: "user_id", dst: "product_id", sides: 2}');

CREATE TEMP VIEW in_stock AS SELECT id FROM products WHERE stock > 0;
CREATE TEMP VIEW shoppers AS SELECT user_id FROM orders WHERE user_id <= 6;

SELECT s.query AS user_id, p.name, p.department,
  (SELECT name FROM link_explain('shop', s.query, s.key, '{k: 1}') JOIN products ON id = path ->> 1) AS because_you_bought
FROM link_suggest_each('shop', 'shoppers', '{k: 2, among: "in_stock"}') AS s
JOIN products AS p ON p.id = s.key
ORDER BY s.query, s.rank;

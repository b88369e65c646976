-- Recommend products that are in stock, and that the user has not bought.
-- Data: fixtures/shop.sql
-- User 7 and product 7 are different things, so each side gets a prefix.
SELECT node2vec_train('orders', '{name: "shop", src: "user_id", dst: "product_id", src_prefix: "u:", dst_prefix: "p:"}');

CREATE TEMP VIEW in_stock AS SELECT id FROM products WHERE stock > 0;

-- With `prefix`, both `among` and the keys that come back are plain product ids.
SELECT u.user_id, p.name, p.department
FROM (SELECT DISTINCT user_id FROM orders WHERE user_id <= 6) AS u,
  model_nearest('shop', 'u:' || u.user_id, '{k: 2, prefix: "p:", among: "in_stock", exclude_known: true}') AS n
JOIN products AS p ON p.id = n.key
ORDER BY u.user_id, n.rank;

-- Which molecules are shaped least like the rest?
-- Data: fixtures/molecules.sql
SELECT anon_walk_train('bonds', '{name: "molecules", graph: "molecule_id"}');

-- With few clusters, an odd graph gets none of its own, and lies far from every centre.
SELECT key AS molecule, round(distance, 3) AS distance
FROM model_cluster('molecules', '{k: 2}')
ORDER BY distance DESC LIMIT 3;

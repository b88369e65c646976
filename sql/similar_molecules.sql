-- Which molecules are shaped most like hexane?
-- Data: fixtures/molecules.sql
SELECT anon_walk_train('bonds', '{name: "molecules", graph: "molecule_id"}');

SELECT key AS molecule, round(-score, 3) AS distance
FROM model_nearest('molecules', 'hexane', '{k: 3, metric: "l2"}');

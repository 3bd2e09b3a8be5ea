SELECT count(*), sum(id), sum(length((buyer).name)), sum(length(((buyer).home).city)), sum(((buyer).home).floor),
  sum(length(tags[1])), sum(length((items[1]).sku)), sum((items[2]).units)
FROM :'input'

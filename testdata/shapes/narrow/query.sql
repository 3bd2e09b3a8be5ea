SELECT count(*), sum(id), sum(account), count(*) FILTER (WHERE amount > 5000), sum(length(shop)), count(*) FILTER (WHERE ts::TIMESTAMP > TIMESTAMP '2025-01-02')
FROM :'input'

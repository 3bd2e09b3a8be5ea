SELECT bidder, sum(price) AS total FROM bids GROUP BY bidder HAVING sum(price) > 130000000

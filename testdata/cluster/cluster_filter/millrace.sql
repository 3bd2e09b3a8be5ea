SELECT auction, bidder, price FROM bids WHERE channel = 'ios' AND price > 9960000

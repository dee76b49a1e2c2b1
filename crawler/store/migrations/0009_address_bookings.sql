-- Until when the schedulers have booked each server's address. `seconds` only carries a new booking's length.
CREATE TABLE address_bookings (
    slot INTEGER PRIMARY KEY,
    until DOUBLE PRECISION NOT NULL,
    seconds DOUBLE PRECISION NOT NULL
);

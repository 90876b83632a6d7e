pub const COEFFICIENTS: [&[f64]; 4] = [&[]; 4];

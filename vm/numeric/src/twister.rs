//! MT19937, the generator of Matsumoto and Nishimura, which fixes what a seeded program prints.

const SIZE: usize = 624;
const MIDDLE: usize = 397;

#[derive(Clone)]
pub struct Twister {
    pub words: [u32; SIZE],
    /// The next word to hand out. At the end, all are regenerated.
    pub position: usize,
}

impl Twister {
    pub const SIZE: usize = SIZE;

    /// `key` is not empty.
    pub fn seeded(key: &[u32]) -> Twister {
        let mixed = |word: u32, multiplier: u32| (word ^ word >> 30).wrapping_mul(multiplier);
        let mut words = [19_650_218; SIZE];
        for at in 1..SIZE {
            words[at] = mixed(words[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let mut places = (1..SIZE).cycle();
        let mut stir = |multiplier, addend: &dyn Fn(usize) -> u32| {
            let at = places.next().unwrap_or(1);
            words[at] = (words[at] ^ mixed(words[at - 1], multiplier)).wrapping_add(addend(at));
            if at == SIZE - 1 {
                words[0] = words[at];
            }
        };
        for (index, part) in key.iter().enumerate().cycle().take(SIZE.max(key.len())) {
            stir(1_664_525, &|_| part.wrapping_add(index as u32));
        }
        (1..SIZE).for_each(|_| stir(1_566_083_941, &|at| (at as u32).wrapping_neg()));
        words[0] = 1 << 31;
        Twister { words, position: SIZE }
    }

    #[cold]
    fn regenerate(&mut self) {
        let words = &mut self.words;
        let twisted = |word: u32, next: u32, far: u32| {
            let joined = word & 1 << 31 | next & !(1 << 31);
            far ^ (joined >> 1) ^ ((joined & 1).wrapping_neg() & 0x9908_b0df)
        };
        // Three loops, so that no index wraps and the first two vectorize.
        for at in 0..SIZE - MIDDLE {
            words[at] = twisted(words[at], words[at + 1], words[at + MIDDLE]);
        }
        for at in SIZE - MIDDLE..SIZE - 1 {
            words[at] = twisted(words[at], words[at + 1], words[at + MIDDLE - SIZE]);
        }
        words[SIZE - 1] = twisted(words[SIZE - 1], words[0], words[MIDDLE - 1]);
        self.position = 0;
    }

    #[inline]
    pub fn next_word(&mut self) -> u32 {
        if self.position >= SIZE {
            self.regenerate();
        }
        let mut word = self.words[self.position];
        self.position += 1;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// A multiple of `2**-53`, from 0 up to 1.
    #[inline]
    pub fn next_float(&mut self) -> f64 {
        let (high, low) = (self.next_word() >> 5, self.next_word() >> 6);
        (i64::from(high) << 26 | i64::from(low)) as f64 / (1u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_cpythons_sequence() {
        assert_eq!(Twister::seeded(&[42]).next_float(), 0.6394267984578837);
    }
}

package rsc.gradle;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** A hash of a sequence of texts and contents. */
final class Digest {
    /** Of the 256 bits. Paths on Windows are short. */
    private static final int HEX_DIGITS = 32;

    private final MessageDigest hash;

    Digest() {
        try {
            hash = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException failure) {
            throw new AssertionError("Every JVM has SHA-256", failure);
        }
    }

    Digest add(byte[] bytes) {
        hash.update(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
        hash.update(bytes);
        return this;
    }

    Digest add(String text) {
        return add(text.getBytes(StandardCharsets.UTF_8));
    }

    String finish() {
        return String.format("%064x", new BigInteger(1, hash.digest())).substring(0, HEX_DIGITS);
    }
}

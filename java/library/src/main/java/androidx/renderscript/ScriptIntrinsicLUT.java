package androidx.renderscript;

import java.util.BitSet;

/** Replaces each channel of a {@code uchar4} by its entry in that channel's table. */
public final class ScriptIntrinsicLUT extends CellIntrinsic {
    private static final String[] CHANNELS = {"red", "green", "blue", "alpha"};

    private final byte[][] tables = new byte[CHANNELS.length][256];
    /** The channels that the next launch has to hand over. */
    private final BitSet changed = new BitSet();

    private ScriptIntrinsicLUT(RenderScript rs) {
        super(rs, "lut", "lut");
        for (byte[] table : tables) {
            for (int index = 0; index < table.length; index++) {
                table[index] = (byte) index;
            }
        }
    }

    /** Makes an instance whose tables change nothing. */
    public static ScriptIntrinsicLUT create(RenderScript rs, Element e) {
        return new ScriptIntrinsicLUT(rs);
    }

    /** Sets an entry of the table for red. Both numbers are from 0 to 255. */
    public void setRed(int index, int value) {
        set(0, index, value);
    }

    /** Sets an entry of the table for green. Both numbers are from 0 to 255. */
    public void setGreen(int index, int value) {
        set(1, index, value);
    }

    /** Sets an entry of the table for blue. Both numbers are from 0 to 255. */
    public void setBlue(int index, int value) {
        set(2, index, value);
    }

    /** Sets an entry of the table for alpha. Both numbers are from 0 to 255. */
    public void setAlpha(int index, int value) {
        set(3, index, value);
    }

    private void set(int channel, int index, int value) {
        if ((index | value) >>> 8 != 0) {
            throw new RSIllegalArgumentException("An index and a value are 0 to 255, not " + index + " and " + value);
        }
        synchronized (rs.lock) {
            tables[channel][index] = (byte) value;
            changed.set(channel);
        }
    }

    @Override
    void launch(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, int[] bounds) {
        for (int channel = 0; channel < CHANNELS.length; channel++) {
            if (changed.get(channel)) {
                Native.setParameter(handleFor(rs), CHANNELS[channel], tables[channel]);
                changed.clear(channel);
            }
        }
        super.launch(slot, inputs, output, userData, bounds);
    }
}
